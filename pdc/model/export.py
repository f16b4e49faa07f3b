"""A PDC model's tuned language model, as a folder that transformers loads by itself."""

from collections.abc import Iterator
from pathlib import Path

from dialogcore.errors import TurnpathError
from dialogcore.storage.files import publish_folder, scratch_folder
from dialogcore.text.cleanup import split_words
from pdc.data.dialogues import Dialogue, Turn
from pdc.model.decoders.pretrained import PretrainedDecoder
from pdc.model.decoders.prompt_forms import plain_form
from pdc.model.folder import load_model
from pdc.model.network import PDC

# The text of `plain_form`. An answer's "A:" is always there, so it is the generation prompt too.
_PLAIN_TEMPLATE = r"""OPENING
{%- for message in messages %}
    {%- set text = message.content FILTERS %}
    {%- if message.role == 'user' %}{{ '\nQ: ' + text + '\nA:' }}
    {%- elif message.role == 'assistant' %}{{ ' ' + text if text }}
    {%- elif READS_CAPTIONS %}{{ text | trim }}
    {%- endif %}
{%- endfor %}"""
_CAPTION, _QUESTION, _ANSWER = "A man sits.", "Who is there?", "It's a man."


def export_model(folder: Path, out: Path) -> list[str]:
    """Write the language model to `out`, and tell where its answers can differ from the model's."""
    from transformers import GenerationConfig

    if out.exists() and (out.is_file() or any(out.iterdir())):
        raise TurnpathError(f"--out {out}: is not empty. Name a new folder.")
    network = load_model(folder).network
    if not isinstance(decoder := network.decoder, PretrainedDecoder):
        raise TurnpathError(
            f"{folder}: has the decoder `{decoder.description}`, which is no transformers model. "
            "Export one that was trained with pdc.model.decoder: pretrained."
        )
    model, prompts = decoder.model.whole(), decoder.prompts
    if prompts.form == plain_form(prompts.tokenizer):
        prompts.tokenizer.chat_template = _plain_template(network, bool(prompts.form.opening))
    model.generation_config = GenerationConfig(
        eos_token_id=prompts.form.end,
        pad_token_id=prompts.form.end,
        min_new_tokens=1,
        max_new_tokens=network.answer_limit,
    )
    with scratch_folder(out.absolute().parent) as scratch:
        model.save_pretrained(scratch / "model")
        prompts.tokenizer.save_pretrained(scratch / "model")
        publish_folder(scratch / "model", out.resolve())
    return list(_differences(network, decoder))


def _plain_template(network: PDC, has_opening: bool) -> str:
    config = network.config
    return (
        _PLAIN_TEMPLATE.replace("OPENING", "{{ bos_token }}" if has_opening else "")
        .replace("FILTERS", "" if config.keeps_text else ".split() | join(' ') | lower")
        .replace("READS_CAPTIONS", str(config.captions != "none"))
    )


def _differences(network: PDC, decoder: PretrainedDecoder) -> Iterator[str]:
    config = network.config
    read = {
        "graph": network.propagation.gives_graph,
        "path": config.path_propagation,
        "video": network.video_widths,
    }
    if kinds := " and ".join(filter(read.get, read)):
        yield (
            f"Not exported: the {kinds} tokens that this model also reads, which Turnpath's own "
            "layers compute. Without them, its answers will differ."
        )
    if config.retrieves or config.history == "path":
        yield (
            "Not exported: the choice of which earlier turns to read. Give it a short history, or "
            "the messages of `turnpath.Conversation.context`."
        )
    if not config.keeps_text:
        yield "It writes lower-case text, which `turnpath answer` also splits as AVSD's is."
    if not _template_gives_the_training_tokens(network, decoder):
        yield (
            "Its chat template gives slightly other tokens than it was trained on, so its answers "
            "can differ."
        )


def _template_gives_the_training_tokens(network: PDC, decoder: PretrainedDecoder) -> bool:
    """Training tokenises each text by itself, and a template all of them as one."""
    from jinja2 import TemplateError

    turn = Turn(split_words(_QUESTION), split_words(_ANSWER))
    turn.question_text, turn.answer_text = _QUESTION, _ANSWER
    caption = _CAPTION if network.config.captions != "none" else ""
    dialogue = Dialogue("", split_words(caption), [], [turn, turn], caption_text=caption)
    (row,), prompts = decoder.prompts.rows(dialogue, [2], decoder.vocabulary), decoder.prompts
    said = [("system", caption), ("user", _QUESTION), ("assistant", _ANSWER), ("user", _QUESTION)]
    messages = [{"role": role, "content": text} for role, text in said if text]
    try:
        written = prompts.tokenizer.apply_chat_template(messages, add_generation_prompt=True)
    except TemplateError:
        return False
    assert row.prompt is not None
    return written["input_ids"] == [*row.prompt[0], *prompts.form.cue, prompts.form.answer_start]

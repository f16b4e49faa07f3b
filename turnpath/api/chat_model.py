"""Answering with a Hugging Face chat model as it is, from what `Conversation.context` gives it."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from numbers import Integral
from pathlib import Path

from dialogcore import transcripts
from dialogcore.errors import TurnpathError
from dialogcore.runtime.hugging_face import UnloadableModel
from dialogcore.runtime.progress import with_progress
from dialogcore.text.cleanup import split_words
from dialogcore.text.dates import written_day
from dialogcore.text.vocabulary import MARKERS, Vocabulary
from dialogcore.transcripts import Transcript
from pdc.config import ModelConfig, SearchConfig
from pdc.data.dialogues import Dialogue, Turn
from pdc.data.rows import Row
from pdc.inference.answering import Entries, answer_rows
from pdc.model.decoders.pretrained import PretrainedDecoder
from pdc.model.decoders.prompt_forms import chat_form
from pdc.model.folder import SavedModel
from pdc.model.network import PDC
from turnpath.api.conversation import Conversation

DEFAULT_BUDGET = 512
_ANSWER_LIMIT, _DIALOGUES_AT_ONCE = 256, 48
# `models/pdc` is a folder even where it is missing.
_HUB_NAME = re.compile(r"(?!models/)\w[\w.-]*/[\w.-]+")
_ABOUT_MESSAGES = "\nAnswer this question about the messages above, in one short sentence: "


@dataclass(kw_only=True)
class ChatModel(SavedModel):
    """An untrained PDC that is only its decoder. Its rows come from an `IndexedDialogue`."""

    budget: int
    """How many tokens of earlier turns it reads."""

    def answer(self, dialogues: Sequence[Transcript], search: SearchConfig) -> Entries:
        """Answer each dialogue's side questions or, if it has none, its last turn."""
        if search.paths or search.wrong_paths:
            raise TurnpathError("paths, wrong_paths: these test a PDC model. Leave them out.")
        entries, starts = Entries(), range(0, len(dialogues), _DIALOGUES_AT_ONCE)
        for start in with_progress(starts, len(starts), "answering"):
            rows, waiting = [], {}
            for position, dialogue in enumerate(dialogues[start:][:_DIALOGUES_AT_ONCE], start):
                seen = min(len(dialogue.messages), len(dialogue.turns) - 1)
                indexed = IndexedDialogue(self, replace(dialogue, turns=dialogue.turns[:seen]))
                entries[position] = {"image_id": dialogue.id, "dialog": []}
                for number, turn in enumerate(dialogue.turns[seen:], start=seen + 1):
                    row, steps = indexed.row(turn)
                    rows.append(row)
                    entry = {"turn": number, "question": turn.question}
                    entries[position]["dialog"].append(entry)
                    waiting[id(row)] = entry, [number, *steps]
            for answered in answer_rows(self, rows, search):
                entry, answered.path = waiting[id(answered.row)]
                entry |= answered.entry()
        return entries


def is_chat_model(source: str | Path) -> bool:
    """Tell a Hugging Face model's name or folder from a PDC model's folder, even a mistyped one."""
    path = Path(source)
    with suppress(OSError, ValueError, TypeError):
        return "model_type" in json.loads((path / "config.json").read_bytes())
    return bool(_HUB_NAME.fullmatch(path.as_posix())) and not path.parent.exists()


def load_chat_model(source: str | Path, budget: int | None) -> ChatModel:
    budget = DEFAULT_BUDGET if budget is None else budget
    if not isinstance(budget, Integral) or budget < 0:
        raise TurnpathError(f"budget: is {budget!r}, but must be a whole number of at least 0.")
    config = ModelConfig(
        decoder="pretrained",
        pretrained=Path(source).as_posix(),
        text_form="as_given",
        graph_propagation=False,
        path_propagation=False,
    )
    try:
        network = PDC(config, vocabulary := Vocabulary(MARKERS), {}).eval()
    except UnloadableModel as error:
        raise TurnpathError(
            f"{source}: is no PDC model's folder, and can't be loaded as a Hugging Face model "
            f"({error.cause}). Give the folder that training wrote, such as models/pdc, or a chat "
            "model's name, such as HuggingFaceTB/SmolLM2-135M-Instruct."
        ) from None
    assert isinstance(network.decoder, PretrainedDecoder)
    if not chat_form(network.decoder.prompts.tokenizer):
        raise TurnpathError(
            f"{source}: has no chat template that keeps each message, so it needs training. "
            "Name an instruction-tuned model, or train this one as pdc.model.pretrained."
        )
    network.answer_limit = _ANSWER_LIMIT
    return ChatModel(network, vocabulary, {}, {"trained_on": "nothing"}, budget=budget)


class IndexedDialogue(Conversation):
    """A dialogue's turns so far, which give a chat model's prompt for any next question."""

    def __init__(self, model: ChatModel, dialogue: Transcript) -> None:
        super().__init__()
        assert isinstance(model.network.decoder, PretrainedDecoder)
        self._decoder, self._head = model.network.decoder, dialogue
        self._budget = min(model.budget, self._decoder.prompts.room // 2)
        self.append(*dialogue.turns)

    def append(self, *turns: transcripts.Turn) -> None:
        if turns:
            self._dialogue.extend(turns)

    def row(self, asked: transcripts.Turn) -> tuple[Row, list[int]]:
        """Give the row that answers a question, and the earlier turns on its path."""
        text, speaker, turns, texts_cut = asked.question, asked.speaker, [], 0
        context = self._context_by_turn(text, self._budget, self._count_tokens, speaker)
        for number, messages in context.items():
            whole, said = (
                self._dialogue.turns[number - 1],
                {m["role"]: m["content"] for m in messages},
            )
            question, answer = said.get("user", ""), said.get("assistant", "")
            texts_cut += (whole.question not in question) + ((whole.answer or "") not in answer)
            turns.append(_turn(whole, question, answer))
        lead_in = _ABOUT_MESSAGES if asked.is_side else f"{speaker}: " if speaker else ""
        turns.append(_turn(asked, lead_in + text, ""))
        caption, summary = self._head.caption or "", self._head.summary or ""
        excerpt = Dialogue(self._head.id, split_words(caption), split_words(summary), turns)
        excerpt.caption_text, excerpt.summary_text = caption, summary
        (row,) = self._decoder.rows(excerpt, [len(turns)])
        row.numbers, row.texts_cut = [*context, len(self) + 1], texts_cut
        row.skipped_turns = len(self) - len(context)
        return row, [found.turn for found in self.path(text, speaker)]

    def _count_tokens(self, text: str) -> int:
        return len(self._decoder.prompts.tokenizer.tokenize(text))


def _turn(whole: transcripts.Turn, question: str, answer: str) -> Turn:
    """Give a turn with these texts, which name any speaker already, and with its day."""
    turn = Turn(split_words(question), split_words(answer), question_text=question)
    return replace(turn, answer_text=answer, day=written_day(whole.columns.get("timestamp")))

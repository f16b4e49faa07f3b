"""A dialogue in GPT-2's own tokens, and loading GPT-2 itself."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from dialogcore.runtime.hugging_face import loading
from dialogcore.text.cleanup import mend, split_words
from dialogcore.text.vocabulary import Vocabulary
from pdc.data.dialogues import Dialogue, Words
from pdc.data.rows import Row, lay_out, word_row

# Of GPT-2's 1,024 positions, 128 are kept for the answer.
_ANSWER_SHARE = 1 / 8


@dataclass
class Prompt:
    """What GPT-2 reads for some turns of a dialogue."""

    parts: list[tuple[int, list[int]]]
    """Runs of tokens, each with the first turn that may see it."""
    answers: dict[int, list[int]]
    """For each target turn, from the token that opens its answer to the one that ends it."""
    tokens_cut: int = 0


class PromptTokenizer:
    def __init__(self, name: str | Path) -> None:
        from transformers import AutoConfig, AutoTokenizer

        self.name = name
        with self._loading():
            self.config = AutoConfig.from_pretrained(name)
            if self.config.model_type != "gpt2":
                raise ValueError(f"it is a {self.config.model_type} model")
            self.tokenizer = AutoTokenizer.from_pretrained(name)
            answer_cue = self.tokenizer.encode("\nA:", add_special_tokens=False)
            if not answer_cue or self.tokenizer.eos_token_id is None:
                raise ValueError("it has no tokenizer with an end-of-text token")
        self.after_question, self.answer_start = answer_cue[:-1], answer_cue[-1]
        self.config.eos_token_id = self.tokenizer.eos_token_id
        self.room = int(self.config.n_positions * (1 - _ANSWER_SHARE))
        # The same function in one kernel, and no dropout where it would rule out fused attention.
        if self.config.activation_function == "gelu_new":
            self.config.activation_function = "gelu_pytorch_tanh"
        self.config.attn_pdrop = 0.0

    def network(self, pretrained: bool) -> Any:
        from transformers import GPT2Model

        if not pretrained:
            return GPT2Model(self.config)
        with self._loading():
            return GPT2Model.from_pretrained(self.name, config=self.config, dtype="float32").train()

    def _loading(self) -> AbstractContextManager[None]:
        return loading(self.name, "pdc.model.pretrained", "a GPT-2 checkpoint")

    def save(self, folder: Path) -> None:
        self.config.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)

    def decode(self, tokens: Sequence[int]) -> str:
        return " ".join(split_words(self.tokenizer.decode(tokens)))

    def rows(self, dialogue: Dialogue, targets: list[int], vocabulary: Vocabulary) -> list[Row]:
        """Give a row for each prompt. PDC's encoder still reads the words of `vocabulary`."""
        rows = []
        for prompt in self._prompts(dialogue, targets):
            row = word_row(dialogue, list(prompt.answers), vocabulary)
            row.prompt, row.tokens_cut = lay_out(prompt.parts), prompt.tokens_cut
            row.prompt[2] = np.arange(row.prompt.shape[1])
            row.answers = lay_out((n, tokens[:-1]) for n, tokens in prompt.answers.items())
            row.answers[2] += np.searchsorted(row.prompt[1], row.answers[1], side="right")
            row.next_words = np.concatenate([tokens[1:] for tokens in prompt.answers.values()])
            rows.append(row)
        return rows

    def _prompts(self, dialogue: Dialogue, targets: Sequence[int]) -> list[Prompt]:
        """Give one prompt for all targets whose history fits, and one for each other target."""
        turns = dialogue.turns[: max(targets)]
        caption, *questions = self._encode(
            [
                f"{_detokenized(dialogue.caption)}\n{_detokenized(dialogue.summary)}".strip(),
                *(f"\nQ: {_detokenized(turn.question)}" for turn in turns),
            ]
        )
        past = self._encode_answers([turn.answer_in_history for turn in turns])
        parts = [(1, caption)]
        for number, (question, before) in enumerate(zip(questions, [[], *past], strict=False)):
            parts.append((number + 1, before + question + self.after_question))
        answers = self._encode_answers([turns[target - 1].answer or [] for target in targets])
        fitting: dict[int, list[int]] = {}
        cut = []
        for target, whole in zip(targets, answers, strict=True):
            whole += [] if turns[target - 1].answer_is_cut else [self.config.eos_token_id]
            # A word can be many tokens, so a limit on words doesn't bound an answer's size.
            answer = {target: whole[: self.config.n_positions // 2]}
            history = [token for _, tokens in parts[1 : target + 1] for token in tokens]
            excess = max(len(caption) + len(history) - self.room, 0)
            excess += len(whole) - len(answer[target])
            if not excess:
                fitting |= answer
                continue
            # The caption keeps up to half of the room, and the latest turns get the rest.
            kept = caption[: max(self.room // 2, self.room - len(history))]
            kept += history[len(kept) - self.room :]
            cut.append(Prompt([(1, kept)], answer, excess))
        return [Prompt(parts[: max(fitting) + 1], fitting), *cut] if fitting else cut

    def _encode(self, texts: list[str]) -> list[list[int]]:
        return self.tokenizer(texts, add_special_tokens=False)["input_ids"]

    def _encode_answers(self, answers: list[Words]) -> list[list[int]]:
        encoded = self._encode([f" {_detokenized(words)}".rstrip() for words in answers])
        return [[self.answer_start, *tokens] for tokens in encoded]


def _detokenized(words: Words) -> str:
    """Join words as people type them, because GPT-2 knows "isn't" and not "isn 't"."""
    return mend(" ".join(words)).text

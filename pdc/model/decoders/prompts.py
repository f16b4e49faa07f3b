"""A dialogue in a pretrained decoder's own tokens."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from dialogcore.networks.language_model import load_tokenizer, opening_tokens, position_limit
from dialogcore.text.cleanup import mend, split_words
from dialogcore.text.vocabulary import Vocabulary
from pdc.data.dialogues import Dialogue, Words
from pdc.data.rows import Row, lay_out, word_row

SETTING = "pdc.model.pretrained"
# Of GPT-2's 1,024 positions, 128 are kept for the answer.
_ANSWER_SHARE = 1 / 8

Tokens = list[int]


@dataclass
class AnswerTokens:
    tokens: Tokens
    """From the token that opens the answer to the one that ends it."""
    cut: int


@dataclass
class Prompt:
    """What the decoder reads for some turns of a dialogue."""

    parts: list[tuple[int, Tokens]]
    """Runs of tokens, each with the first turn that may see it."""
    answers: dict[int, Tokens]
    tokens_cut: int = 0


class PromptTokenizer:
    def __init__(self, name: str | Path) -> None:
        self.config, self.tokenizer = load_tokenizer(name, SETTING)
        *self.after_question, self.answer_start = self.tokenizer.encode(
            "\nA:", add_special_tokens=False
        )
        self.opening = opening_tokens(self.tokenizer)
        self.config.eos_token_id = self.tokenizer.eos_token_id
        self.room = int(position_limit(self.config) * (1 - _ANSWER_SHARE))

    def save(self, folder: Path) -> None:
        self.config.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)

    def decode(self, tokens: Sequence[int]) -> str:
        return " ".join(split_words(self.tokenizer.decode(tokens)))

    def texts(self, dialogue: Dialogue, count: int) -> tuple[Tokens, list[Tokens], list[Tokens]]:
        """Give the caption, and the questions and answers of `count` turns as history has them."""
        turns = dialogue.turns[:count]
        caption, *questions = self._encode(
            [
                f"{_detokenized(dialogue.caption)}\n{_detokenized(dialogue.summary)}".strip(),
                *(f"\nQ: {_detokenized(turn.question)}" for turn in turns),
            ]
        )
        return (
            self.opening + caption,
            [question + self.after_question for question in questions],
            self._encode_answers([turn.answer_in_history for turn in turns]),
        )

    def turns_that_fit(self, dialogue: Dialogue) -> int:
        """Count the turns whose question has room, with the caption and all turns before it."""
        caption, questions, past = self.texts(dialogue, len(dialogue.turns))
        sizes = [len(a) + len(q) for a, q in zip([caption, *past], questions, strict=False)]
        return int((np.cumsum(sizes) <= self.room).sum())

    def answers(self, dialogue: Dialogue, targets: Sequence[int]) -> dict[int, AnswerTokens]:
        turns, answers = [dialogue.turns[target - 1] for target in targets], {}
        encoded = self._encode_answers([turn.answer or [] for turn in turns])
        for target, turn, whole in zip(targets, turns, encoded, strict=True):
            whole += [] if turn.answer_is_cut else [self.config.eos_token_id]
            # A word can be many tokens, so a limit on words doesn't bound an answer's size.
            kept = whole[: position_limit(self.config) // 2]
            answers[target] = AnswerTokens(kept, len(whole) - len(kept))
        return answers

    def rows(self, dialogue: Dialogue, targets: list[int], vocabulary: Vocabulary) -> list[Row]:
        """Give a row for each prompt."""
        rows = []
        for prompt in self._prompts(dialogue, targets):
            row = answer_row(dialogue, prompt.answers, vocabulary)
            row.prompt, row.tokens_cut = lay_out(prompt.parts), prompt.tokens_cut
            row.prompt_size = row.prompt.shape[1]
            row.prompt[2] = np.arange(row.prompt_size)
            row.answers[2] += np.searchsorted(row.prompt[1], row.answers[1], side="right")
            rows.append(row)
        return rows

    def _prompts(self, dialogue: Dialogue, targets: Sequence[int]) -> list[Prompt]:
        """Give one prompt for all targets whose history fits, and one for each other target."""
        caption, questions, past = self.texts(dialogue, max(targets))
        parts = [(1, caption)]
        for number, (question, before) in enumerate(zip(questions, [[], *past], strict=False)):
            parts.append((number + 1, before + question))
        fitting: dict[int, Tokens] = {}
        cut = []
        for target, answer in self.answers(dialogue, targets).items():
            history = [token for _, tokens in parts[1 : target + 1] for token in tokens]
            excess = max(len(caption) + len(history) - self.room, 0) + answer.cut
            if not excess:
                fitting[target] = answer.tokens
                continue
            # The caption keeps up to half of the room, and the latest turns get the rest.
            kept = caption[: max(self.room // 2, self.room - len(history))]
            kept += history[len(kept) - self.room :]
            cut.append(Prompt([(1, kept)], {target: answer.tokens}, excess))
        return [Prompt(parts[: max(fitting) + 1], fitting), *cut] if fitting else cut

    def _encode(self, texts: list[str]) -> list[Tokens]:
        return self.tokenizer(texts, add_special_tokens=False)["input_ids"]

    def _encode_answers(self, answers: list[Words]) -> list[Tokens]:
        encoded = self._encode([f" {_detokenized(words)}".rstrip() for words in answers])
        return [[self.answer_start, *tokens] for tokens in encoded]


def answer_row(dialogue: Dialogue, answers: Mapping[int, Tokens], vocabulary: Vocabulary) -> Row:
    """Give a row with these targets' answers. PDC's encoder reads the words of `vocabulary`."""
    row = word_row(dialogue, list(answers), vocabulary)
    row.answers = lay_out((n, tokens[:-1]) for n, tokens in answers.items())
    row.next_words = np.concatenate([tokens[1:] for tokens in answers.values()])
    return row


def _detokenized(words: Words) -> str:
    """Join words as people type them, because the decoder knows "isn't" and not "isn 't"."""
    return _mended(" ".join(words))


# A turn is in the history of every later one.
@lru_cache(maxsize=2048)
def _mended(text: str) -> str:
    return mend(text).text

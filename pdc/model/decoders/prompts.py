"""A dialogue in a pretrained decoder's own tokens."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from dialogcore.networks.language_model import load_tokenizer, position_limit
from dialogcore.networks.likelihoods import Tokens
from dialogcore.text.cleanup import first_words, mend, split_words
from dialogcore.text.vocabulary import Vocabulary
from pdc.data.dialogues import Dialogue, Turn, Words
from pdc.data.rows import Row, lay_out, word_row
from pdc.model.decoders.prompt_forms import chat_form, plain_form

SETTING = "pdc.model.pretrained"
# Of GPT-2's 1,024 positions, 128 are kept for the answer.
_ANSWER_SHARE = 1 / 8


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
    def __init__(self, name: str | Path, keeps_text: bool = False, budget: int | None = None):
        """With `keeps_text`, texts are read and written as given, in any chat template."""
        self.config, self.tokenizer = load_tokenizer(name, SETTING)
        self.keeps_text = keeps_text
        self.form = (keeps_text and chat_form(self.tokenizer)) or plain_form(self.tokenizer)
        self.config.eos_token_id = self.form.end
        most = int(position_limit(self.config) * (1 - _ANSWER_SHARE))
        self.room = min(most, budget or most) - len(self.form.cue)

    def save(self, folder: Path) -> None:
        self.config.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)

    def decode(self, tokens: Sequence[int]) -> str:
        if not self.keeps_text:
            return " ".join(split_words(self.tokenizer.decode(tokens)))
        text = self.tokenizer.decode(
            tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False
        )
        return text.removeprefix(self.form.before_answer)

    def texts(
        self, dialogue: Dialogue, count: int, stand_alone: bool = False
    ) -> tuple[Tokens, list[Tokens], list[Tokens]]:
        """Give the caption, and the questions and answers of `count` turns as history has them.

        A turn says its day if that is new or, if turns must `stand_alone`, always.
        """
        turns, form = dialogue.turns[:count], self.form
        days = [None] * count if stand_alone else [None, *(turn.day for turn in turns)]
        caption, *questions = self._encode(
            [
                self._caption(dialogue),
                *(
                    form.before_question + self._question(*pair)
                    for pair in zip(turns, days, strict=False)
                ),
            ]
        )
        answers = self._encode_answers([(turn, turn.answer_in_history) for turn in turns])
        return (
            form.before_caption + caption + form.after_caption if caption else form.opening,
            [question + form.after_question for question in questions],
            [form.cue + own + form.after_answer if own[1:] else form.no_answer for own in answers],
        )

    def shortened(self, caption: Tokens, size: int) -> Tokens:
        """Cut the end off a caption's text, but none of its markup."""
        closing = self.form.after_caption
        size = max(size, len(self.form.opening), len(self.form.before_caption) + len(closing))
        return caption if len(caption) <= size else caption[: size - len(closing)] + closing

    def turns_that_fit(self, dialogue: Dialogue) -> int:
        """Count the turns whose question has room, with the caption and all turns before it."""
        caption, questions, past = self.texts(dialogue, len(dialogue.turns))
        sizes = [len(a) + len(q) for a, q in zip([caption, *past], questions, strict=False)]
        return int((np.cumsum(sizes) <= self.room).sum())

    def answers(self, dialogue: Dialogue, targets: Sequence[int]) -> dict[int, AnswerTokens]:
        turns, answers = [dialogue.turns[target - 1] for target in targets], {}
        encoded = self._encode_answers([(turn, turn.answer or []) for turn in turns])
        for target, turn, whole in zip(targets, turns, encoded, strict=True):
            whole += [] if turn.answer_is_cut else [self.form.end]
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
            seen = np.searchsorted(row.prompt[1], row.answers[1], side="right")
            row.answers[2] += seen + len(self.form.cue)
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
            kept = self.shortened(caption, max(self.room // 2, self.room - len(history)))
            kept = kept + history[min(len(kept) - self.room, -1) :]
            cut.append(Prompt([(1, kept)], {target: answer.tokens}, excess))
        return [Prompt(parts[: max(fitting) + 1], fitting), *cut] if fitting else cut

    def _caption(self, dialogue: Dialogue) -> str:
        caption = self._written(dialogue.caption_text, dialogue.caption)
        return f"{caption}\n{self._written(dialogue.summary_text, dialogue.summary)}".strip()

    def _question(self, turn: Turn, day_before: str | None) -> str:
        text = self._written(turn.question_text, turn.question)
        if not self.keeps_text:
            return text
        day = f"[{turn.day}] " if turn.day and turn.day != day_before else ""
        return f"{day}{turn.speaker}: {text}" if turn.speaker else day + text

    def _written(self, given: str, words: Words) -> str:
        """Give as much of a text as `words` has left of it."""
        if self.keeps_text:
            return _first_words(given, len(words))
        # Joined as people type them, because the decoder knows "isn't" and not "isn 't".
        return _mended(" ".join(words))

    def _encode(self, texts: list[str]) -> list[Tokens]:
        """Tokenise users' texts. One that spells out a template's marker stays text."""
        encoded = self.tokenizer(texts, add_special_tokens=False, split_special_tokens=True)
        return encoded["input_ids"]

    def _encode_answers(self, answers: list[tuple[Turn, Words]]) -> list[Tokens]:
        texts = (self._written(turn.answer_text, words) for turn, words in answers)
        encoded = self._encode([text and self.form.before_answer + text for text in texts])
        return [[self.form.answer_start, *tokens] for tokens in encoded]


def answer_row(dialogue: Dialogue, answers: Mapping[int, Tokens], vocabulary: Vocabulary) -> Row:
    """Give a row with these targets' answers. PDC's encoder reads the words of `vocabulary`."""
    row = word_row(dialogue, list(answers), vocabulary)
    row.answers = lay_out((n, tokens[:-1]) for n, tokens in answers.items())
    row.next_words = np.concatenate([tokens[1:] for tokens in answers.values()])
    return row


# A turn is in the history of every later one.
_first_words = lru_cache(maxsize=2048)(first_words)


@lru_cache(maxsize=2048)
def _mended(text: str) -> str:
    return mend(text).text

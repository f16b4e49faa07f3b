"""Words to ids and back."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

# split_words breaks "<" off any word, so no user's text can produce these.
MARKERS = ("<pad>", "<unknown>", "<question>", "<answer>", "<caption>", "<summary>", "<end>")
PAD, UNKNOWN, QUESTION, ANSWER, CAPTION, SUMMARY, END = range(len(MARKERS))
_MOST_DIGITS = 5


class Vocabulary:
    def __init__(self, words: Sequence[str]) -> None:
        self.words = list(words)
        self.spellings: dict[str, str] = {}
        """The usual letter case of those words that have capitals, if it was counted."""
        self._ids = {word: index for index, word in enumerate(words)}

    @classmethod
    def count(cls, texts: Iterable[Sequence[str]], min_count: int) -> "Vocabulary":
        return cls.of_counts(Counter(word for text in texts for word in text), min_count)

    @classmethod
    def of_counts(cls, counts: Mapping[str, int], min_count: int) -> "Vocabulary":
        """Keep the frequent words, less long numbers such as a card's, since models are shared.

        They are sorted, so that their order spells out no text.
        """
        frequent = (word for word, n in counts.items() if n >= min_count and word not in MARKERS)
        return cls(
            [*MARKERS, *sorted(w for w in frequent if sum(map(str.isdigit, w)) <= _MOST_DIGITS)]
        )

    def __len__(self) -> int:
        return len(self.words)

    def encode(self, words: Iterable[str]) -> list[int]:
        return [self._ids.get(word, UNKNOWN) for word in words]

    def decode(self, ids: Iterable[int]) -> str:
        return " ".join(self.words[index] for index in ids)

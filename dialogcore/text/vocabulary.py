"""Words to ids and back."""

from collections import Counter
from collections.abc import Iterable, Sequence

# split_words breaks "<" off any word, so no user's text can produce these.
MARKERS = ("<pad>", "<unknown>", "<question>", "<answer>", "<caption>", "<summary>", "<end>")
PAD, UNKNOWN, QUESTION, ANSWER, CAPTION, SUMMARY, END = range(len(MARKERS))


class Vocabulary:
    def __init__(self, words: Sequence[str]) -> None:
        self.words = list(words)
        self._ids = {word: index for index, word in enumerate(words)}

    @classmethod
    def count(cls, texts: Iterable[Sequence[str]], min_count: int) -> "Vocabulary":
        counts = Counter(word for text in texts for word in text)
        return cls([*MARKERS, *sorted(word for word, n in counts.items() if n >= min_count)])

    def __len__(self) -> int:
        return len(self.words)

    def encode(self, words: Iterable[str]) -> list[int]:
        return [self._ids.get(word, UNKNOWN) for word in words]

    def decode(self, ids: Iterable[int]) -> str:
        return " ".join(self.words[index] for index in ids)

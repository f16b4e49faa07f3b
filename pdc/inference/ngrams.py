"""The n-grams by which answers are compared with each other."""

from collections import Counter

ORDERS = range(1, 5)


def scored_words(text: str) -> list[str]:
    """Give the words without punctuation, which the scorers drop too."""
    return [word for word in text.split() if any(map(str.isalnum, word))]


def count_ngrams(words: list[str], n: int) -> Counter[str]:
    return Counter(" ".join(words[start : start + n]) for start in range(len(words) - n + 1))

"""From the lower-cased words of `split_words` back to text as people write it."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from dialogcore.text.cleanup import mend, words_as_written

_SENTENCE_ENDS = frozenset(".?!")
_SENTENCE_START = re.compile(r'(?:^|(?<=[.?!] ))"?\w+(?![\w@]|[.:]\S)')
_QUOTATION = re.compile(r'" ([^"]*?) "')
# What `mend` leaves, since typed text may have these spaces on purpose.
_INNER_SPACE = re.compile(
    r"""
      (?<=[$£€#@/“{])[ ] | [ ](?=[/”}])
    | (?<=\w)[ ](?=@[ ]\S+\.[ ]\w)                       # help @ example. org
    | (?<=\d,)[ ](?=\d{3}\b)                             # 1, 200
    | (?<=\w\.)[ ](?=(?:com|org|net|edu|gov|io)\b)
    """,
    re.VERBOSE,
)
_MAIL_DOMAIN = re.compile(r"(\w@[\w-]+\.) (?=\w)")


def usual_spellings(texts: Iterable[str], words: Iterable[str]) -> dict[str, str]:
    """Give the commonest letter case of each of `words`, unless that is lower case.

    A capital that starts a sentence or a line says nothing about its word, and isn't counted.
    """
    known, counts = set(words), Counter[str]()
    for line in (line for text in texts for line in text.splitlines()):
        written = words_as_written(line)
        for before, word in zip([".", *written], written, strict=False):
            is_first = before[-1] in _SENTENCE_ENDS and word == word.capitalize() != "I"
            if word.lower() in known and not is_first:
                counts[word] += 1
    usual = {word.lower(): word for word in sorted(counts, key=lambda word: (counts[word], word))}
    return {lower: word for lower, word in sorted(usual.items()) if word != lower}


def join_words(words: Sequence[str], spellings: Mapping[str, str]) -> str:
    """Join words with normal spacing, each in its usual case, and start sentences with capitals."""
    text = _QUOTATION.sub(r'"\1"', " ".join(spellings.get(word, word) for word in words))
    text = _MAIL_DOMAIN.sub(r"\1", _INNER_SPACE.sub("", mend(text).text))
    return _SENTENCE_START.sub(lambda first: _capitalised(first[0]), text)


def _capitalised(word: str) -> str:
    quote, letters = word[: word.startswith('"')], word.lstrip('"')
    return quote + letters.capitalize() if letters.islower() else word

"""Text clean-up that makes typed text and AVSD's split, lower-cased form look alike."""

import re
from dataclasses import dataclass
from itertools import islice

_APOSTROPHES = str.maketrans(dict.fromkeys("\u2018\u2019\u00b4`", "'"))
_CLITIC = r"(?:s|t|d|m|re|ve|ll|nt)\b"
_STRAY_SPACE = re.compile(
    rf"""
      ^[ ] | [ ]$
    | (?<=\w)[ ](?='[ ]?{_CLITIC} | n't\b)   # isn 't, is n't
    | (?<=\w[ ]')[ ](?={_CLITIC})            # isn ' t
    | [ ](?=[.,?!;:%)\]](?!\w))
    | (?<=[(\[])[ ]
    """,
    re.VERBOSE | re.IGNORECASE,
)
_CAPITAL = re.compile(r"^[a-z]|(?<=[.?!] )[a-z]|\bi\b")
_WORD = re.compile(rf"'{_CLITIC}|\d+(?:[.:]\d+)+|\w+(?:-\w+)*|\.+|\S")


@dataclass(frozen=True)
class Mended:
    text: str
    offsets: list[int]
    """For each character of `text`, its offset in the text as given."""


def mend(given: str) -> Mended:
    """Rejoin split contractions and punctuation, and make each run of white space one space."""
    offsets = [match.start() for match in re.finditer(r"\s+|\S", given)]
    spaced = _spaced(given)
    stray = {match.start() for match in _STRAY_SPACE.finditer(spaced)}
    kept = [index for index in range(len(spaced)) if index not in stray]
    return Mended("".join(spaced[index] for index in kept), [offsets[index] for index in kept])


def sentence_case(text: str) -> str:
    """Give the text in the case that the parser was trained on.

    Names keep their capitals, and no offset moves.
    """
    if text.isupper():
        text = re.sub("[A-Z]+", lambda match: match[0].lower(), text)
    return _CAPITAL.sub(lambda match: match[0].upper(), text)


def split_words(given: str) -> list[str]:
    """Split a text into words as the AVSD release does, which its references and scores assume."""
    return _WORD.findall(_STRAY_SPACE.sub("", _spaced(given)).lower())


def words_as_written(given: str) -> list[str]:
    """Split a text as `split_words` does, but keep its capitals."""
    return _WORD.findall(_STRAY_SPACE.sub("", _spaced(given)))


def first_words(given: str, count: int) -> str:
    """Give the start of a text as it is, up to about `count` of the words of `split_words`."""
    if len(split_words(given)) <= count:
        return given
    ends = [word.end() for word in islice(_WORD.finditer(given), count)]
    return given[: max(ends, default=0)]


def _spaced(given: str) -> str:
    return re.sub(r"\s+", " ", given).translate(_APOSTROPHES)


def fold(text: str) -> str:
    """Give the text in one letter case, with single spaces between its words."""
    return " ".join(text.casefold().split())

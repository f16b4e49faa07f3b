"""The bounds on how much of one message is parsed, and on how much of it at a time."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

MAX_PARSED = 50_000
"""The most characters of a message that are parsed, without white space, code and URLs."""
LONG_TEXT = 20_000
"""No bound applies to a text of up to this many characters."""

_LONGEST_WORD = 100
# A piece ends with a sentence if it can, and otherwise with a word.
_PIECE = re.compile(r"(?s).{1,2000}(?:\Z|[.?!]\s)|.{1,2000}\s|.{1,2000}")


def parsed_part(prose: str, counts: Counter[str], filler: str) -> str:
    """Give the prose with all but its start and its end turned into `filler`, if it is too long.

    What a long message asks or concludes stands before or after what was pasted into it.
    """
    if len(prose) <= MAX_PARSED or _size(prose) <= MAX_PARSED:
        return prose
    start, end = _half(prose), len(prose) - _half(prose[::-1])
    counts["messages_parsed_only_in_part"] += 1
    counts["characters_not_parsed"] += _size(prose[start:end])
    return prose[:start].ljust(end, filler) + prose[end:]


def pieces(passage: str, offset: int) -> Iterator[tuple[int, str]]:
    """Give the passage with its offset, in pieces if it is long.

    The tokenizer and the rules on trees take quadratic time in one endless word or sentence.
    """
    if len(passage) <= LONG_TEXT:
        yield offset, passage
    else:
        found = _PIECE.finditer(passage)
        yield from ((offset + piece.start(), piece[0]) for piece in found if piece[0].strip())


def _size(text: str) -> int:
    return sum(map(len, text.split()))


def _half(text: str) -> int:
    """Give the length of the start that holds half of MAX_PARSED, less any word that it splits."""
    end = next(islice(re.finditer(r"\S", text), MAX_PARSED // 2, None)).start()
    return next((at for at in range(end, end - _LONGEST_WORD, -1) if text[at - 1].isspace()), end)

"""Numbers and colours, whose vectors lie close together although each rules out the others."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal

COLOURS = frozenset({
    "amber", "aqua", "beige", "black", "blond", "blue", "bronze", "brown", "burgundy", "crimson",
    "cyan", "gold", "gray", "green", "indigo", "ivory", "khaki", "lavender", "lilac", "magenta",
    "maroon", "mauve", "navy", "orange", "pink", "purple", "red", "scarlet", "silver", "tan",
    "teal", "turquoise", "violet", "white", "yellow",
})  # fmt: skip
_SAME_COLOURS = {
    **{"grey": "gray", "greyish": "gray", "golden": "gold", "blonde": "blond", "reddish": "red"},
    **{colour.removesuffix("e") + "ish": colour for colour in COLOURS},
}
_UNITS = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
DIGITS = {
    **{word: str(value) for value, word in enumerate(_UNITS.split())},
    **{word: str(10 * value) for value, word in enumerate(_TENS.split(), start=2)},
}
"""The digits of number words."""
_SCALES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9}
_CARDINALS = {
    **{re.sub("y$", "ie", word) + "th": word for word in (*DIGITS, *_SCALES)},
    **{"first": "one", "second": "two", "third": "three", "fifth": "five", "eighth": "eight"},
    **{"ninth": "nine", "twelfth": "twelve"},
}
_FIGURE = re.compile(
    r"([1-9]\d{0,2}(?:,\d{3}){1,4}|[1-9]\d{0,14}(?:\.\d{0,8}[1-9])?)(?:st|nd|rd|th)?"
)
_HAS_DIGIT = re.compile(r"\d")


def contrasts(phrase: str) -> tuple[str, str]:
    """Give the numbers and the colours of a lower-case phrase, each kind as one string.

    Two phrases never link if both have numbers, or both have colours, and those differ.
    """
    words = phrase.replace("-", " ").split()
    colours = COLOURS.intersection(_SAME_COLOURS.get(word, word) for word in words)
    return " ".join(digits for *_, digits in numerals(words)), " ".join(sorted(colours))


def numerals(words: Sequence[str]) -> Iterator[tuple[int, int, str]]:
    """Give the start, the end and the digits of each number among lower-case words.

    "twenty five" gives "25". Any other word with a digit, such as "3pm", gives itself.
    """
    start = 0
    while start < len(words):
        end, value = _read_number(words, start)
        if end > start:
            yield start, end, f"{value.normalize():f}"
        elif _HAS_DIGIT.search(words[start]):
            yield start, start + 1, words[start]
        start = max(end, start + 1)


def _read_number(words: Sequence[str], start: int) -> tuple[int, Decimal]:
    """Give the end and the value of the longest number that starts at a word."""
    # `group` is the part since the last "thousand" or the like. A next word must add under `room`.
    end, total, group, room, largest = start, Decimal(0), Decimal(0), 100, 10**12
    for at in range(start, len(words)):
        is_first, word = at == start, _CARDINALS.get(words[at], words[at])
        scale = _SCALES.get(word, largest)
        if at == end > start and (word == "-" or (word == "and" and room == 100)):
            continue
        if is_first and (figure := _FIGURE.fullmatch(word)):
            group, room = Decimal(figure[1].replace(",", "")), 0
        # A "twenty second clip" has no ordinal.
        elif word in DIGITS and int(DIGITS[word]) < room and (is_first or words[at] != "second"):
            group, room = group + int(DIGITS[word]), 10 * word.endswith("ty")
        elif not (is_first or (group and words[at - 1] != "and")) or scale >= largest:
            break
        elif scale > 100:
            total, group, room, largest = total + (group or 1) * scale, Decimal(0), 100, scale
        elif group < 100:
            group, room = (group or 1) * Decimal(scale), 100 * (scale == 100)
        else:
            break
        end = at + 1
        if words[at] in _CARDINALS:
            break
    return end, total + group

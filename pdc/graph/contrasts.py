"""Numbers and colours, whose vectors lie close together although each rules out the others."""

import re

COLOURS = frozenset({
    "beige", "black", "blue", "brown", "gray", "green", "grey", "maroon", "orange", "pink",
    "purple", "red", "tan", "teal", "turquoise", "violet", "white", "yellow",
})  # fmt: skip
_UNITS = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
DIGITS = {
    **{word: str(value) for value, word in enumerate(_UNITS.split())},
    **{word: str(10 * value) for value, word in enumerate(_TENS.split(), start=2)},
}
"""The digits of number words."""
_OTHER_NUMBER = re.compile(
    r".*\d.*|dozen|hundred|thousand|[mb]illion|third|(four|fif|six|seven|eigh|nin|ten)th"
)


def contrasts(phrase: str) -> tuple[str, str]:
    """Give the numbers and the colours of a lower-case phrase, each kind as one string.

    Two phrases never link if both have numbers, or both have colours, and those differ.
    """
    words = [DIGITS.get(word, word) for word in phrase.replace("grey", "gray").split()]
    numbers = filter(_OTHER_NUMBER.fullmatch, words)
    colours = sorted(COLOURS.intersection(words))
    return " ".join(numbers), " ".join(colours)

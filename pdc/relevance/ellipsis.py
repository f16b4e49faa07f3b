"""Follow-ups that pick from a list, as "Explain the second one." does, and the turns with lists."""

import re

_PLACES = "first|second|third|fourth|fifth|sixth|last|1st|2nd|3rd|[4-9]th"
_ITEMS = "one|two|three|option|item|point|step|idea|suggestion|choice|example|method|approach|tip"
_PICK = re.compile(
    rf"""\b(?:
        the\ (?:former|latter)
      | (?:{_PLACES})\ (?:{_ITEMS})s?
      | the\ (?:{_PLACES})(?=\ ?(?:[.,?!]|$)|\ (?:of\ (?:them|these|those)|is|and|or)\b)
      | the\ (?:second|third|fourth|fifth|sixth)\ (?!time|day|week|month|year|floor|half)\w+
      | (?:number|option|item|point|step)\ (?:[1-9]|one|two|three|four|five)
    )\b""",
    re.VERBOSE | re.IGNORECASE,
)
_MARKER = re.compile(r"^[ \t#*]*(?:\d{1,2}[.)]|[-*•])\s|\s\(?[1-9]\)\s|:\s1\.\s|\s2\.\s", re.M)
_SERIES = re.compile(
    r"\w ?, (?:[\w'-]+ ){0,3}[\w'-]+ ?(?:,? (?:and|or) |, (?:[\w'-]{1,30} ?){1,2}[.,])"
)
_PAIR = re.compile(r"\w (?:and|or|vs\.?|versus) \w")


def picked_item(text: str) -> str | None:
    """Give the words by which a message picks an item from an earlier list, if it does."""
    if not (found := _PICK.search(text)) or text.startswith(":", found.end()):
        return None
    # The list may be the message's own, and "the latter" needs no more than a pair.
    enough = 1 if found[0].lower() in ("the former", "the latter") else 2
    return found[0] if list_strength(text[: found.start()]) < enough else None


def list_strength(text: str) -> int:
    """Give 3 for a list with numbers or bullets, 2 for a series with commas, 1 for a pair, or 0."""
    if len(_MARKER.findall(text)) > 1:
        return 3
    return 2 if _SERIES.search(text) else int(bool(_PAIR.search(text)))

"""Comparing texts in which letter case and spacing don't count."""


def fold(text: str) -> str:
    """Give the text in one letter case, with single spaces between its words."""
    return " ".join(text.casefold().split())

"""Counts of what a command read, wrote and left out, as lines for people to read."""

from collections.abc import Mapping


def count_title(name: str) -> str:
    """Give a count's name in words. A user's own names may follow a colon, and stay as they are."""
    words, colon, given = name.partition(":")
    return f"{words.replace('_', ' ')}{colon}{given}"


def describe_counts(counts: Mapping[str, int]) -> list[str]:
    return [f"{count:>10,}  {count_title(name)}" for name, count in counts.items() if count]


def counts_in_line(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count_title(name)} ({count:,})" for name, count in counts.items())

"""Who wrote each turn of a context, and what a student's profile adds to it, as roles."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

_RANKS = 4
FIRST_PROFILE_ROLE = 2 * _RANKS
ROLES = FIRST_PROFILE_ROLE + 3
_COURSE_LISTS = ("suggested", "prior")


def speaker_roles(speakers: Sequence[str | None]) -> np.ndarray:
    """Give a role for each turn of a context, from its speakers, both with the latest first.

    A role says how recently the speaker last spoke, and whether they opened the conversation, so
    their names don't matter. If no turn names one, two speakers are taken to alternate.
    """
    if not any(speakers):
        speakers = [str(slot % 2) for slot in range(len(speakers))]
    ranks = {name: min(rank, _RANKS - 1) for rank, name in enumerate(dict.fromkeys(speakers))}
    return np.array([2 * ranks[name] + (name == speakers[-1]) for name in speakers], np.int8)


def profile_passages(profile: str | None) -> dict[int, str]:
    """Give a profile's suggested courses, its prior courses and the rest as texts, by role."""
    parts: dict[int, list[str]] = {}
    for keys, value in _leaves(json.loads(profile or "null"), ()):
        # Advising's test files lack the student's preferences, so training must not rely on them.
        if keys[:1] == ("aggregated",):
            continue
        if len(keys) > 1 and keys[0] == "courses" and keys[1] in _COURSE_LISTS:
            # An offering is a course, a term and a year, and only the course is spoken of.
            if keys[2:] in ((), ("offering",)):
                parts.setdefault(_COURSE_LISTS.index(keys[1]), []).append(value.split("-")[0])
        else:
            parts.setdefault(len(_COURSE_LISTS), []).append(value)
    return {FIRST_PROFILE_ROLE + part: ", ".join(parts[part]) for part in sorted(parts)}


def _leaves(node: Any, keys: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], str]]:
    if isinstance(node, dict):
        for key, child in node.items():
            yield from _leaves(child, (*keys, key.lower()))
    elif isinstance(node, list):
        for child in node:
            yield from _leaves(child, keys)
    elif node is not None:
        yield keys, str(node)

"""The counts of the graph steps that a user must not overlook, as sentences."""

import logging
from collections.abc import Mapping

from dialogcore.text.markup import MAX_PARSED

_NOTICES = {
    "dialogues_not_in_english": (
        "Dialogues that don't seem to be in English: {:,}. Turnpath parses only English, so their "
        "graphs and relevant turns mean little. Translate them, or leave them out."
    ),
    "messages_parsed_only_in_part": (
        f"Messages with over {MAX_PARSED:,} characters of prose: {{:,}}. They are kept whole, but "
        f"only their first and last {MAX_PARSED // 2:,} are parsed. Split them to have all parsed."
    ),
}
_log = logging.getLogger(__name__)


def notices(counts: Mapping[str, int]) -> list[str]:
    return [text.format(counts[name]) for name, text in _NOTICES.items() if counts.get(name)]


def log_notices(counts: Mapping[str, int]) -> None:
    for notice in notices(counts):
        _log.warning("%s", notice)

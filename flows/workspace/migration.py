"""Bringing the content of an earlier format's params.yaml to the current format."""

from collections.abc import Iterator
from typing import Any

from turnpath.flows.workspace.params import FORMAT_VERSION

_BEAM_SEARCH = "Answers now come from beam search alone"
_RETIRED = {
    "pdc.search.consensus": (0, _BEAM_SEARCH),
    "pdc.search.expected_cider": (False, _BEAM_SEARCH),
    "graph.rules_version": (2, "Graphs are now always built as with its default, 2"),
}
"""For each key that is gone, the value that changed nothing, and what happens now."""


def migrate_params(content: Any) -> Iterator[str]:
    """Change the content in place, and yield a note for each setting that it changes."""
    content["format_version"] = FORMAT_VERSION
    for key, (default, effect) in _RETIRED.items():
        section, name = _place(content, key)
        if name in section and _remove(section, name) not in (default, None):
            yield f"Removed {key}, which is gone. {effect}."
    for key, old, new, reason in _replaced_values(content):
        section, name = _place(content, key)
        if name in section and section[name] == old:
            section[name] = new
            yield f"Changed {key} from {str(old).lower()} to {str(new).lower()}: {reason}."


def _replaced_values(content: Any) -> Iterator[tuple[str, Any, Any, str]]:
    """Yield each key with a value that is gone or was a wrong default, its new value and why."""
    yield "graph.resolver", "auto", "ranker", "that is the resolver that was measured"
    yield "pdc.model.decoder", "gpt2", "pretrained", "that is the same decoder's only name now"
    # Of the presets, only `paper` trains along true paths, and it keeps the paper's loss.
    if _place(content, "pdc.training.decoder_path")[0].get("decoder_path") != "ground_truth":
        yield "pdc.training.question_loss_weight", 1, 0, "that loss can crowd out the video"
    for name in content:
        yield f"{name}.text_ids", False, True, "the official scorer gives 0 to numbers"


def _place(content: Any, key: str) -> tuple[Any, str]:
    """Give the section that would hold a dotted key, which may be empty, and the key's name."""
    *sections, name = key.split(".")
    for section in sections:
        content = content.get(section) if isinstance(content.get(section), dict) else {}
    return content, name


def _remove(section: Any, name: str) -> Any:
    """Remove a key with the comment above it, and give its value.

    ruamel.yaml keeps the lines above a key as the end of the comment on the key before.
    """
    names = list(section)
    before, own = (section.ca.items.get(key) for key in (names[names.index(name) - 1], name))
    if before and before[2]:
        below = own[2].value.partition("\n")[2] if own and own[2] else ""
        before[2].value = before[2].value.partition("\n")[0] + "\n" + below
    return section.pop(name)

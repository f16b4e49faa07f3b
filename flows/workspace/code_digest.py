"""Which of Turnpath's modules count in a stage's fingerprint."""

from collections.abc import Collection
from pathlib import Path

from dialogcore.runtime.code_digest import module_digests

_ROOT = Path(__file__).parents[3]
_COVERED = (
    "dialogcore",
    "pdc",
    "stm",
    "turnpath.flows.stages",
    "turnpath.flows.corpora",
)
_DECLARATIONS = ("declaration", "corpus", "graphs", "pdc", "stm")
# These decide when and where a stage runs, and what it prints, but never what it writes.
_LEFT_OUT = {
    *("turnpath.flows.stages", "turnpath.flows.corpora", "turnpath.flows.corpora.description"),
    *(f"turnpath.flows.stages.{name}" for name in _DECLARATIONS),
    *(f"dialogcore.runtime.{name}" for name in ("blame", "progress", "start_up", "workers")),
    "dialogcore.errors",
    "dialogcore.plugins",
    "dialogcore.runtime.code_digest",
    "dialogcore.runtime.resume",
}


def code_digests(roots: Collection[str], not_loaded: Collection[str] = ()) -> dict[str, str]:
    """Give a digest for each module of Turnpath's that can change what the roots write."""
    return module_digests(roots, _ROOT, is_covered, not_loaded)


def is_covered(module: str) -> bool:
    inside = any(f"{module}.".startswith(f"{package}.") for package in _COVERED)
    return inside and module not in _LEFT_OUT

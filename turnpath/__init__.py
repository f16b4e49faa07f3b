"""Turnpath's public Python API. docs/commands.md lists it; every other name may change."""

from typing import TYPE_CHECKING, Any

from dialogcore.errors import TurnpathError

if TYPE_CHECKING:
    from dialogcore.tables import read_table

__all__ = ["TurnpathError", "read_table"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that the command line starts without pyarrow.
    if name == "read_table":
        from dialogcore.tables import read_table

        return read_table
    raise AttributeError(f"module 'turnpath' has no attribute '{name}'")

"""Checking that a command's --out can't replace what the user would miss."""

from pathlib import Path

from dialogcore.errors import TurnpathError


def check_out_file(out: Path, *inputs: Path | None) -> None:
    """`inputs` are the files and folders that the command reads."""
    if out.is_dir():
        raise TurnpathError(f"--out {out}: is a folder. Name a file.")
    for given in filter(None, inputs):
        if out.exists() and out.resolve().is_relative_to(given.resolve()):
            what = f"part of {given}" if given.is_dir() else "the input itself"
            raise TurnpathError(f"--out {out}: is {what}. Name a new file.")

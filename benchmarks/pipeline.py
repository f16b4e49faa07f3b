"""python -m benchmarks.pipeline: the sample's whole pipeline, against the first release's."""

import os
import subprocess
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from benchmarks.timing import Race, print_races, timed

RELEASE = "9009622"
_CHECKOUT = Path(__file__).parent.parent


def first_repro(
    workspace: Path, init_flags: list[str | Path], targets: list[str], code: Path = _CHECKOUT
) -> float:
    """Make a workspace with the Turnpath in `code`, and give the seconds of its `dvc repro`."""
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "PYTHONPATH": str(code)}

    def run(*command: str | Path) -> None:
        subprocess.run(command, cwd=workspace, env=environment, check=True, stdout=subprocess.PIPE)

    workspace.mkdir()
    run("turnpath", "init", ".", *init_flags)
    seconds, _ = timed(lambda: run("dvc", "repro", *targets))
    # Its Prefect server outlives DVC by a moment, and may still be writing.
    psutil.wait_procs([p for p in psutil.process_iter(["cwd"]) if p.info["cwd"] == str(workspace)])
    return seconds


def races() -> Iterator[Race]:
    """Each side runs once, as it takes minutes. The release comes from git's history."""
    with TemporaryDirectory() as scratch:
        release = Path(scratch, "release")
        subprocess.run(["git", "clone", "--quiet", "--no-checkout", _CHECKOUT, release], check=True)
        subprocess.run(["git", "checkout", "--quiet", RELEASE], cwd=release, check=True)
        yield Race(
            f"the sample's whole pipeline, against commit {RELEASE}",
            first_repro(Path(scratch, "before"), [], [], release),
            first_repro(Path(scratch, "now"), [], []),
        )


if __name__ == "__main__":
    print_races(races())

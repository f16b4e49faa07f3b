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


def make_workspace(workspace: Path, *flags: str | Path, code: Path = _CHECKOUT) -> Path:
    """Run `turnpath init` of the Turnpath in `code`."""
    workspace.mkdir()
    _run(workspace, code, "turnpath", "init", ".", *flags)
    return workspace


def first_repro(workspace: Path, *targets: str, code: Path = _CHECKOUT) -> float:
    """Give the seconds that `dvc repro` takes with the Turnpath in `code`."""
    seconds, _ = timed(lambda: _run(workspace, code, "dvc", "repro", *targets))
    # Its Prefect server outlives DVC by a moment, and may still be writing.
    psutil.wait_procs([p for p in psutil.process_iter(["cwd"]) if p.info["cwd"] == str(workspace)])
    return seconds


def _run(workspace: Path, code: Path, *command: str | Path) -> None:
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "PYTHONPATH": str(code)}
    subprocess.run(command, cwd=workspace, env=environment, check=True, stdout=subprocess.PIPE)


def races() -> Iterator[Race]:
    """Each side runs once, as it takes minutes. The release comes from git's history.

    Both get the release's sample and settings, since today's sample also has videos to encode.
    """
    with TemporaryDirectory() as scratch:
        release = Path(scratch, "release")
        subprocess.run(["git", "clone", "--quiet", "--no-checkout", _CHECKOUT, release], check=True)
        subprocess.run(["git", "checkout", "--quiet", RELEASE], cwd=release, check=True)
        before, now = (make_workspace(Path(scratch, name), code=release) for name in ("a", "b"))
        _run(now, _CHECKOUT, "turnpath", "upgrade")
        yield Race(
            f"the sample's whole pipeline, against commit {RELEASE}",
            first_repro(before, code=release),
            first_repro(now),
        )


if __name__ == "__main__":
    print_races(races())

"""python -m benchmarks.pipeline: the sample's whole pipeline, against the previous release's."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.commands import RELEASE, make_workspace, release_checkout, run
from benchmarks.timing import Race, print_races


def races() -> Iterator[Race]:
    """Each side runs once, as it takes minutes. Both get the release's sample and settings."""
    with TemporaryDirectory() as scratch, release_checkout() as release:
        before, now = (make_workspace(Path(scratch, name), code=release) for name in ("a", "b"))
        run(now, "turnpath", "upgrade")
        yield Race(
            f"the sample's whole pipeline, against commit {RELEASE}",
            run(before, "dvc", "repro", code=release).seconds,
            run(now, "dvc", "repro").seconds,
        )


if __name__ == "__main__":
    print_races(races())

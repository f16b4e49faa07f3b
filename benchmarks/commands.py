"""Running Turnpath's commands, with today's code or a release's, for their time and memory."""

import os
import subprocess
import sys
import sysconfig
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import psutil

RELEASE = "2119cb6"
_CHECKOUT = Path(__file__).parent.parent


class Cost(NamedTuple):
    seconds: float
    peak_gib: float
    """The summed resident sizes of the processes that the benchmark has started."""


@contextmanager
def release_checkout() -> Iterator[Path]:
    """Give the previous release's code, from git's history."""
    with TemporaryDirectory() as release:
        subprocess.run(["git", "clone", "--quiet", "--no-checkout", _CHECKOUT, release], check=True)
        subprocess.run(["git", "checkout", "--quiet", RELEASE], cwd=release, check=True)
        # The one library of that release which is no longer installed.
        install = (
            "install",
            "--quiet",
            "--target",
            ".",
            "--constraint",
            "constraints.txt",
            "ijson",
        )
        subprocess.run([sys.executable, "-m", "pip", *install], cwd=release, check=True)
        yield Path(release)


def run(
    folder: Path,
    *command: str | Path,
    code: Path = _CHECKOUT,
    variables: Mapping[str, str] = {},
    meanwhile: Callable[[], object] = lambda: None,
) -> Cost:
    """Run a command in `folder` with the Turnpath in `code`, and call `meanwhile` as it goes."""
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    environment = {**os.environ, **variables, "PATH": path, "PYTHONPATH": str(code)}
    start, peak, seen = time.perf_counter(), 0, set[psutil.Process]()
    process = subprocess.Popen(command, cwd=folder, env=environment, stdout=sys.stderr)
    while process.poll() is None:
        # The servers outlive the stage that starts them, and are then nobody's children.
        seen = {*filter(psutil.Process.is_running, seen)}
        parents = {os.getpid(), *(member.pid for member in seen)}
        seen |= {p for p in psutil.process_iter(["ppid"]) if p.info["ppid"] in parents}
        with suppress(psutil.Error):
            peak = max(peak, sum(member.memory_info().rss for member in seen))
        meanwhile()
        with suppress(subprocess.TimeoutExpired):
            process.wait(0.3)
    seconds = time.perf_counter() - start
    # That server may still be writing.
    here = str(folder.resolve())
    psutil.wait_procs([p for p in psutil.process_iter(["cwd"]) if p.info["cwd"] == here], 60)
    if process.returncode:
        sys.exit(process.returncode)
    return Cost(seconds, peak / 2**30)


def run_graphs(file: Path, out: Path) -> Cost:
    """Run `turnpath graphs` on two workers."""
    with TemporaryDirectory() as scratch:
        options = ("--out", out.resolve(), "--workers", "2")
        return run(Path(scratch), "turnpath", "graphs", file.resolve(), *options)


def make_workspace(workspace: Path, *flags: str | Path, code: Path = _CHECKOUT) -> Path:
    workspace.mkdir()
    run(workspace, "turnpath", "init", ".", *flags, code=code)
    return workspace


def avsd_workspace(folder: Path, validation_file: Path) -> Path:
    """Make a workspace in `folder` whose only data is that AVSD file."""
    (data := folder / "data").mkdir(parents=True)
    (data / "valid_set4DSTC7-AVSD.json").symlink_to(validation_file.resolve())
    return make_workspace(folder / "work", "--preset", "cpu", "--avsd", data)

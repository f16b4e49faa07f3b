"""A real Ray cluster on loopback, whose second node can be killed."""

import os
import secrets
import socket
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
from platformdirs import user_cache_path

_LOOPBACK_ONLY = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
# By default the head is slow to give a node up, and workers starve on a busy machine.
_PROMPT = {"RAY_health_check_period_ms": "200", "RAY_worker_niceness": "0"}
_START_SECONDS = 120


@dataclass
class Cluster:
    home: Path
    variables: dict[str, str]
    """What the pipeline needs in its environment to use this cluster."""

    @contextmanager
    def started(self, *command: str | Path) -> Iterator[subprocess.Popen[str]]:
        # With the usual cache, so that the word vectors need not be converted again.
        folders = {"HOME": str(self.home), "XDG_CACHE_HOME": str(user_cache_path())}
        environment = os.environ | folders | self.variables | _PROMPT
        with subprocess.Popen(
            command, cwd=self.home, env=environment, stdout=subprocess.PIPE, text=True
        ) as process:
            try:
                yield process
            finally:
                process.terminate()

    @contextmanager
    def second_node(self, gpus: int = 0) -> Iterator[psutil.Process]:
        """Add a node with one CPU."""
        script, address = Path(__file__).with_name("ray_node.py"), "TURNPATH_RAY_ADDRESS"
        with self.started(sys.executable, script, self.variables[address], str(gpus)) as node:
            if "started\n" not in (node.stdout or ()):
                raise RuntimeError("The second Ray node did not start.")
            yield psutil.Process(node.pid)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def local_cluster() -> Iterator[Cluster]:
    """Start a head with one CPU."""
    port = free_port()
    options = (
        f"start --head --block --node-ip-address=127.0.0.1 --port={port} --num-cpus=1 "
        "--num-gpus=0 --include-dashboard=false --object-store-memory=100000000"
    ).split()
    access = {"TURNPATH_RAY_ADDRESS": f"127.0.0.1:{port}", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
    # Ray's sockets need a shorter path than pytest's folders have.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        # Without this file Ray asks cloud metadata services where it is, even with statistics off.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        cluster, files = Cluster(Path(home), _LOOPBACK_ONLY | access), Path(home, "ray")
        ray = Path(sysconfig.get_path("scripts"), "ray")
        with cluster.started(ray, *options, f"--temp-dir={files}") as head:
            deadline = time.monotonic() + _START_SECONDS
            while not (files / "ray_current_cluster").exists():
                if head.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError("The Ray head did not start.")
                time.sleep(0.05)
            yield cluster


def is_working(node: psutil.Process, stage: str, library: str) -> bool:
    """A worker that has loaded the stage's library is in the middle of its shard."""
    for process in node.children(recursive=True):
        with suppress(psutil.Error):
            if f"ray::{stage}" in " ".join(process.cmdline()):
                return any(f"/{library}/" in mapped.path for mapped in process.memory_maps())
    return False


def kill_node(node: psutil.Process) -> None:
    for process in [node, *node.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            process.kill()

"""A graph stage on a real Ray cluster, on loopback."""

import secrets
import socket
import tempfile
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from platformdirs import user_cache_path

from dialogcore.errors import TurnpathError
from dialogcore.readers.avsd import read_dialogues
from dialogcore.storage.tables import conform, read_table
from dialogcore.transcripts import to_shards
from pdc.graph.settings import GraphSettings
from pdc.graph.steps import build_in_memory
from tests.support import SAMPLE, run, started, wait_until
from turnpath.flows.runtime.cluster import check_server_in_reach, ray_runner

pytest.importorskip("prefect_ray")

LOOPBACK_ONLY = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@pytest.fixture
def cluster():
    port = free_port()
    # Ray's sockets need a shorter path than pytest's folders have.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        # Without this file Ray asks cloud metadata services where it is, even with statistics off.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        command = (
            f"ray start --head --block --node-ip-address=127.0.0.1 --port={port} --num-cpus=2 "
            "--include-dashboard=false --object-store-memory=100000000"
        ).split()
        variables = LOOPBACK_ONLY | {"RAY_AUTH_TOKEN": secrets.token_hex(32)}
        # With the usual cache, so that the word vectors need not be converted again.
        folders = {"HOME": home, "XDG_CACHE_HOME": str(user_cache_path())}
        files = Path(home, "ray")
        with started(*command, f"--temp-dir={files}", cwd=home, **folders, **variables) as head:
            wait_until(lambda: head.poll() is not None or (files / "ray_current_cluster").exists())
            assert head.poll() is None
            variables["TURNPATH_RAY_ADDRESS"] = f"127.0.0.1:{port}"
            yield SimpleNamespace(variables=variables, head=psutil.Process(head.pid))


def kill_a_busy_worker(head):
    for process in head.children(recursive=True):
        with suppress(psutil.Error):
            # One that holds the spaCy model is in the middle of its shard.
            busy = "ray::tokens" in " ".join(process.cmdline())
            if busy and process.memory_info().rss > 2**29:
                process.kill()
                return True
    return False


def test_tables_are_the_same_on_ray_though_a_worker_is_killed(cluster, tmp_path):
    run("turnpath", "init", tmp_path)
    # The later steps reach the cluster by the same code, and each would add half a minute.
    with started("dvc", "repro", "tokens", cwd=tmp_path, **cluster.variables) as dvc:
        wait_until(lambda: dvc.poll() is not None or kill_a_busy_worker(cluster.head), 300)
        assert dvc.poll() is None
        dvc.communicate(timeout=600)
    assert dvc.returncode == 0
    for split, name in {"train": "train", "valid": "valid", "dstc7": "test"}.items():
        (shard,) = to_shards(read_dialogues(SAMPLE / f"{name}_set4DSTC7-AVSD.json"), split)
        expected = build_in_memory(shard, GraphSettings(), ["tokens"])["tokens"]
        built = read_table(tmp_path / "tables/avsd", "tokens", split)
        assert built.equals(conform("tokens", expected))


@pytest.mark.parametrize("address", ["127.0.0.1:{port}", "auto", "127.0.0.1:99999999"])
def test_an_address_with_no_cluster_is_refused(address):
    with (
        pytest.raises(TurnpathError, match="no Ray head answers"),
        ray_runner(address.format(port=free_port())),
    ):
        pass


def test_other_machines_need_a_prefect_server_that_they_can_reach():
    here = {"NodeManagerHostname": socket.gethostname(), "Alive": True}
    there = {"NodeManagerHostname": "second-machine", "Alive": True}
    check_server_in_reach([here, there | {"Alive": False}], "http://127.0.0.1:4200/api")
    check_server_in_reach([here, there], "http://prefect.example:4200/api")
    with pytest.raises(TurnpathError, match=r"second-machine.*PREFECT_API_URL"):
        check_server_in_reach([here, there], "http://127.0.0.1:4200/api")

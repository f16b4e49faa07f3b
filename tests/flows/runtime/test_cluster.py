"""Stages on a real Ray cluster of two nodes, on loopback."""

import os
import re
import socket
from contextlib import nullcontext
from functools import partial

import pytest

from benchmarks.local_cluster import free_port, is_working, kill_node, local_cluster
from dialogcore.errors import TurnpathError
from dialogcore.readers.avsd import read_dialogues
from dialogcore.storage.schemas import GRAPH_TABLES
from dialogcore.storage.tables import conform, read_table
from dialogcore.transcripts import to_shards
from pdc.graph.settings import GraphSettings
from pdc.graph.steps import build_in_memory
from tests.support import SAMPLE, run, started, wait_until
from turnpath.flows.runtime.cluster import check_server_in_reach, gpus_per_task, ray_runner

pytest.importorskip("prefect_ray")


@pytest.fixture
def cluster():
    with local_cluster() as running:
        yield running


def repro_and_kill_a_node(cluster, workspace, *arguments, library, gpus=0):
    """The last argument is the stage. After a GPU node is killed, another takes its place."""
    command = partial(started, "dvc", "repro", *arguments, cwd=workspace, **cluster.variables)
    with cluster.second_node(gpus) as node, command() as dvc:
        stage = arguments[-1].partition("@")[0]
        wait_until(lambda: dvc.poll() is not None or is_working(node, stage, library), 600)
        assert dvc.poll() is None
        kill_node(node)
        with cluster.second_node(gpus) if gpus else nullcontext():
            dvc.communicate(timeout=600)
    assert dvc.returncode == 0


def test_tables_are_the_same_on_ray_though_a_node_is_killed(cluster, tmp_path):
    run("turnpath", "init", tmp_path)
    # The later steps reach the cluster by the same code, and each would add half a minute.
    repro_and_kill_a_node(cluster, tmp_path, "tokens", library="spacy")
    for split, name in {"train": "train", "valid": "valid", "dstc7": "test"}.items():
        (shard,) = to_shards(read_dialogues(SAMPLE / f"{name}_set4DSTC7-AVSD.json"), split)
        expected = build_in_memory(shard, GraphSettings(), ["tokens"])["tokens"]
        built = read_table(tmp_path / "tables/avsd", "tokens", split)
        assert built.equals(conform("tokens", expected))


@pytest.mark.skipif(not os.environ.get("TURNPATH_SLOW_TESTS"), reason="needs TURNPATH_SLOW_TESTS=1")
def test_every_sharded_stage_is_the_same_on_ray_though_nodes_are_killed(cluster, tmp_path):
    run("turnpath", "init", tmp_path)
    params = tmp_path / "params.yaml"
    params.write_text(re.sub(r"(?m)^( +epochs:) \d+", r"\1 1", params.read_text()))
    run("dvc", "repro", "answer", "rank", "relevance", cwd=tmp_path)

    outputs = [*tmp_path.glob("results/*/*.json")]
    outputs += [path for t in GRAPH_TABLES for path in tmp_path.glob(f"tables/avsd/{t}/*.parquet")]
    assert {path.stem for path in outputs} > {"dstc7", "test"}
    expected = {path: path.read_bytes() for path in outputs}
    for path in outputs:
        if path.parent.name not in ("turns", "dialogues"):
            path.unlink()

    again = ("--force", "--single-item")
    repro_and_kill_a_node(cluster, tmp_path, *again, "tokens", library="spacy")
    with cluster.second_node():
        stages = ("mentions", "subnodes", "links", "paths", "relevance")
        run("dvc", "repro", *again, *stages, cwd=tmp_path, **cluster.variables)
    # Ray takes a node's word for its GPUs. A task that asked for none would stay on the head.
    for stage in ("answer", "rank"):
        repro_and_kill_a_node(cluster, tmp_path, *again, stage, library="torch", gpus=1)
    assert [path for path in outputs if path.read_bytes() != expected[path]] == []


@pytest.mark.parametrize(
    ("resources", "uses_gpu", "device", "asked"),
    [
        ({"CPU": 8, "GPU": 2}, True, "", 1),
        ({"CPU": 8, "GPU": 2}, True, "cpu", 0),
        ({"CPU": 8, "GPU": 2}, False, "", 0),
        ({"CPU": 8}, True, "", 0),
    ],
)
def test_a_task_asks_for_a_gpu_only_if_it_can_get_and_use_one(
    resources, uses_gpu, device, asked, monkeypatch
):
    monkeypatch.setenv("TURNPATH_DEVICE", device)
    assert gpus_per_task(resources, uses_gpu) == asked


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

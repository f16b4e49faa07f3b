"""The workspace's Prefect server, on a machine that is set up in less usual ways."""

import os
import socket
import sqlite3
import subprocess
from contextlib import closing, suppress
from uuid import uuid4

import httpx
import pytest

from benchmarks.local_cluster import free_port
from dialogcore.errors import TurnpathError
from tests.support import run, started, wait_until
from tests.workspaces import (
    descendant,
    edit,
    has_two_shards,
    holding_the_last_shard,
    own_lines,
    processes_in,
    release_the_last_shard,
)
from turnpath.flows.runtime.server import _listen, bypass_proxies


def test_a_stage_runs_with_a_socks_proxy_a_cut_database_and_no_home(workspace, tmp_path):
    database = workspace / ".turnpath/prefect/prefect.db"
    for journal in database.parent.glob("prefect.db-*"):
        journal.unlink()
    os.truncate(database, database.stat().st_size // 3)
    # Nothing can be written below a file, even by root.
    (tmp_path / "file").touch()
    homes = dict.fromkeys(("HOME", "XDG_CACHE_HOME"), str(tmp_path / "file/home"))
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        address = f"socks://127.0.0.1:{proxy.getsockname()[1]}"
        stage = ("turnpath", "stage", "statistics", "avsd")
        # As if its parent run had been deleted in the UI.
        homes["TURNPATH_PARENT_FLOW_RUN"] = str(uuid4())
        done = run(*stage, cwd=workspace, ALL_PROXY=address, NO_PROXY="", no_proxy="", **homes)
        proxy.setblocking(False)
        with pytest.raises(BlockingIOError):
            proxy.accept()
    assert "was damaged" in done.stderr
    assert processes_in(workspace) == []
    with closing(sqlite3.connect(database)) as history:
        runs = history.execute("SELECT name, state_type FROM flow_run").fetchall()
    assert runs == [("statistics@avsd", "COMPLETED")]


@pytest.fixture
def own_server(workspace, tmp_path):
    """A client of `prefect server start`. The workspace's database saves it the migrations."""
    home = (workspace / ".turnpath/prefect").rename(tmp_path / "prefect")
    with closing(sqlite3.connect(home / "prefect.db")) as history, history:
        history.executescript("DELETE FROM task_run; DELETE FROM flow_run")
    port = str(free_port())
    settings = {
        "PREFECT_HOME": str(home),
        "PREFECT_SERVER_API_AUTH_STRING": "user:secret",
        "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
        "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
        "DO_NOT_TRACK": "1",
    }
    command = ("prefect", "server", "start", "--no-ui", "--host", "127.0.0.1", "--port", port)
    url, login = f"http://127.0.0.1:{port}/api", ("user", "secret")
    with (
        started(*command, cwd=tmp_path, **settings) as server,
        httpx.Client(base_url=url, auth=login, timeout=120, trust_env=False) as api,
    ):

        def is_up():
            assert server.poll() is None
            with suppress(httpx.ConnectError):
                return api.get("health").is_success

        wait_until(is_up, seconds=300)
        yield api


def test_the_users_own_server_gets_the_runs_and_their_endings(own_server, workspace, tmp_path):
    def runs(kind="flow_runs"):
        return {run["name"]: run for run in own_server.post(f"{kind}/filter").json()}

    edit(workspace / "params.yaml", "threshold: 0.75", "threshold: 0.5")
    variables = holding_the_last_shard(tmp_path) | {
        "PREFECT_API_URL": str(own_server.base_url).rstrip("/"),
        "PREFECT_API_AUTH_STRING": "user:secret",
        "PREFECT_HOME": str(tmp_path / "client"),
        # Unlike bash, dash stays as the stage's parent, and turns its signal into an exit code.
        "SHELL": "/bin/sh",
    }
    command = ("turnpath", "run", "paths@avsd")
    with started(*command, cwd=workspace, stderr=subprocess.PIPE, **variables) as pipeline:
        wait_until(lambda: has_two_shards(workspace, "links"), seconds=300)
        # While the stage's events lock its database, Prefect answers 503 and expects a retry.
        links = f"flow_runs/{runs()['links@avsd']['id']}"
        wait_until(lambda: own_server.delete(links).is_success)
        release_the_last_shard(tmp_path, "links@avsd")
        wait_until(lambda: has_two_shards(workspace, "paths"), seconds=300)
        wait_until(lambda: "2 of 3 shards done" in runs()["paths@avsd"]["tags"])
        descendant(pipeline, "stage", "paths").kill()
        output, errors = pipeline.communicate(timeout=120)
    assert own_lines(errors) == [
        "This run was deleted in the Prefect UI. The work goes on.",
        "Killed. To go on from what is finished, run the same command again.",
    ]
    assert output.startswith(f"Prefect UI: http://127.0.0.1:{own_server.base_url.port}\n")
    assert "turnpath ui" not in output and not (workspace / ".turnpath/prefect").exists()
    parent, stage = runs()["dvc repro"], runs()["paths@avsd"]
    assert parent["state"]["message"] == "paths@avsd was killed by signal 9."
    assert parent["state_type"] == stage["state_type"] == "CRASHED"
    assert stage["tags"] == ["2 of 3 shards done"]
    assert runs("task_runs")["paths@avsd"]["flow_run_id"] == parent["id"]


def test_a_server_takes_its_last_port_if_that_is_free():
    with _listen(0, last_url="") as first:
        port = first.getsockname()[1]
        with _listen(0, f"http://127.0.0.1:{port}") as second:
            assert second.getsockname()[1] != port
        with pytest.raises(TurnpathError, match=f"--port {port}: "):
            _listen(port, "")
    with _listen(0, f"http://127.0.0.1:{port}") as again:
        assert again.getsockname()[1] == port


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"NO_PROXY": "a.example, b.example"}, "a.example,b.example,127.0.0.1"),
        ({"NO_PROXY": "a.example", "no_proxy": "127.0.0.1"}, "127.0.0.1,a.example"),
        ({"NO_PROXY": "*"}, "*"),
    ],
)
def test_the_users_exceptions_to_their_proxy_are_kept(monkeypatch, given, expected):
    monkeypatch.setattr(os, "environ", dict(given))
    bypass_proxies()
    assert os.environ == {"no_proxy": expected, "NO_PROXY": expected}


def test_a_proxy_that_the_client_cannot_load_is_named(monkeypatch):
    monkeypatch.setattr(os, "environ", {"all_proxy": "socks4://127.0.0.1:1"})
    with pytest.raises(TurnpathError, match="all_proxy names a socks4 proxy"):
        bypass_proxies()

"""The workspace's Prefect server, on a machine that is set up in less usual ways."""

import os
import socket
import sqlite3
from contextlib import closing

import pytest

from dialogcore.errors import TurnpathError
from tests.support import run
from tests.workspaces import processes_in
from turnpath.flows.runtime.server import bypass_proxies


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
        done = run(*stage, cwd=workspace, ALL_PROXY=address, NO_PROXY="", no_proxy="", **homes)
        proxy.setblocking(False)
        with pytest.raises(BlockingIOError):
            proxy.accept()
    assert "was damaged" in done.stderr
    assert processes_in(workspace) == []
    with closing(sqlite3.connect(database)) as history:
        runs = history.execute("SELECT name, state_type FROM flow_run").fetchall()
    assert runs == [("statistics@avsd", "COMPLETED")]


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

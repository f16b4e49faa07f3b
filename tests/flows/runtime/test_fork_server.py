"""Stages as forks of one process. A shell stands in for DVC, and a plug-in for a stage's work."""

import os
import socket
import sys

import pytest

from tests.support import run, wait_until
from tests.workspaces import processes_in
from turnpath.flows.runtime import fork_server
from turnpath.flows.runtime.fork_server import _require_own_user

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has the fork server.")

PROBE = """
import os, sys, time

stage, said = os.environ["DVC_STAGE"], input()
print(stage, os.getppid(), sys.argv[2], said, os.environ.get("OTHER"), end=" ", flush=True)
if stage.startswith("kill"):
    os.kill(os.getpid() if stage == "kill-fork" else os.getppid(), 9)
    time.sleep(60)
os._exit(3 if "prefect" in sys.modules else 4)
"""
PIPELINE = """
call() { echo "to-$1" | DVC_STAGE=$1 turnpath stage $2 avsd; echo $?; }
call first turns
call kill-fork links
call kill-server paths
call replaced turns
export OTHER=set
call changed turns
"""


def test_stages_share_a_server_but_keep_their_arguments_streams_and_endings(tmp_path):
    (tmp_path / "params.yaml").write_text("format_version: 3\nplugins: [probe]\n")
    (tmp_path / "probe.py").write_text(PROBE)
    # No stage gets as far as calling it.
    done = run("sh", "-c", PIPELINE, cwd=tmp_path, PREFECT_API_URL="http://127.0.0.1:1/api")
    lines = [line.split() for line in done.stdout.splitlines()]
    servers = [line.pop(1) for line in lines]
    assert lines == [
        ["first", "turns", "to-first", "None", "3"],
        ["kill-fork", "links", "to-kill-fork", "None", "137"],
        ["kill-server", "paths", "to-kill-server", "None", "137"],
        ["replaced", "turns", "to-replaced", "None", "3"],
        ["changed", "turns", "to-changed", "set", "3"],
    ]
    assert [servers.index(server) for server in servers] == [0, 0, 0, 3, 4]
    wait_until(lambda: not processes_in(tmp_path), seconds=30)


def test_an_open_gpu_is_noticed(tmp_path, monkeypatch):
    monkeypatch.setattr(fork_server, "_GPU_DEVICES", (str(tmp_path / "nvidia"),))
    with (tmp_path / "nvidia0").open("w"):
        assert fork_server._has_opened_a_gpu()
    assert not fork_server._has_opened_a_gpu()


def test_another_users_process_is_refused(monkeypatch):
    ours, theirs = socket.socketpair()
    with ours, theirs:
        _require_own_user(ours)
        monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
        with pytest.raises(PermissionError):
            _require_own_user(ours)

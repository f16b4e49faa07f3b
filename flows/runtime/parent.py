"""The flow around `dvc repro`, and tying each stage's flow to it across processes."""

import os
import re
import signal
import subprocess
import sys
import sysconfig
from collections.abc import Callable
from functools import partial
from tempfile import NamedTemporaryFile

from prefect import get_client
from prefect.runtime import flow_run
from prefect.states import Cancelled, Completed, Crashed, Failed, State

from dialogcore.plugins import blaming_plugins
from turnpath._resume_hint import LAUNCHER_VARIABLE, resume_hint
from turnpath.flows.runtime.dvc_main import ERRORS_VARIABLE
from turnpath.flows.runtime.flow_runs import run_as_flow
from turnpath.flows.runtime.job import Job
from turnpath.flows.runtime.lifetime import noting_interrupts
from turnpath.flows.runtime.open_runs import KILLED, close_runs
from turnpath.flows.runtime.reporting import despite_server_faults, showing_progress
from turnpath.flows.runtime.server import uses_workspace_server

_PARENT_VARIABLE = "TURNPATH_PARENT_FLOW_RUN"
_STAGE_FAILURE = re.compile(r"failed to reproduce '(.+?)': failed to run: .*, exited with (-?\d+)$")
_DVC_INTERRUPTED = 252


def run_parent_flow(title: str, command: list[str]) -> None:
    """Run a command as the parent flow of its stages. If it fails, it has said why, so exit."""
    state = run_as_flow("repro", title, partial(_run_command, command), parent=None)
    if state.is_cancelled():
        raise KeyboardInterrupt
    if not state.is_completed():
        sys.exit(resume_hint("Killed") if state.is_crashed() else 1)


def _run_command(command: list[str]) -> State:
    # The command gets Ctrl-C too, and ends first.
    with NamedTemporaryFile("r", encoding="utf-8") as errors, noting_interrupts():
        environment = os.environ | {
            _PARENT_VARIABLE: str(flow_run.id),
            LAUNCHER_VARIABLE: str(os.getpid()),
            ERRORS_VARIABLE: errors.name,
            # The stages call `turnpath`, which should be this one even if its venv is not active.
            "PATH": os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")]),
        }
        code = subprocess.run(command, env=environment).returncode
        state = final_state(code, errors.read().splitlines())
    if state.is_crashed() and not uses_workspace_server():
        # The user's own server doesn't watch for killed stages.
        with despite_server_faults(), get_client(sync_client=True) as client:
            close_runs(client.request, {"parent_flow_run_id": {"any_": [flow_run.id]}}, KILLED)
    return state


def final_state(code: int, errors: list[str]) -> State:
    """Give the state for a command's exit code and its errors. The first of those is the cause."""
    if not code:
        return Completed()
    process = "DVC"
    if errors and (stage := _STAGE_FAILURE.search(errors[0])):
        process, code = stage[1], int(stage[2])
    # A shell gives 128 plus the number of the signal that ended its command.
    number = -code if code < 0 else code - 128
    if number == signal.SIGINT or code == _DVC_INTERRUPTED:
        return Cancelled(message="Interrupted")
    if number in signal.valid_signals():
        return Crashed(message=f"{process} was killed by signal {number}.")
    return Failed(message=errors[0] if errors else f"{process} exited with {code}.")


def run_stage_flow(run: Callable[[Job], None], job: Job) -> None:
    """Run a stage as a flow, which is a child of the parent flow if there is one."""

    def work() -> State:
        with blaming_plugins(), showing_progress():
            run(job)
        return Completed()

    run_as_flow(job.title.partition("@")[0], job.title, work, os.environ.get(_PARENT_VARIABLE))

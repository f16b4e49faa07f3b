"""The flow around `dvc repro`, and tying each stage's flow to it across processes."""

import os
import subprocess
import sys
import sysconfig
from collections.abc import Callable
from uuid import UUID

from prefect import Task, flow, get_client
from prefect.flow_engine import run_flow
from prefect.runtime import flow_run
from prefect.states import Cancelled, Completed, Failed, Pending, State

from dialogcore.plugins import blaming_plugins
from turnpath.flows.runtime.history import watched
from turnpath.flows.runtime.job import Job
from turnpath.flows.runtime.lifetime import LAUNCHER_VARIABLE, noting_interrupts
from turnpath.flows.runtime.reporting import finish_progress, stage_progress

_PARENT_VARIABLE = "TURNPATH_PARENT_FLOW_RUN"


def run_parent_flow(title: str, command: list[str]) -> None:
    """Run a command as the parent flow of its stages. If it fails, it has said why, so exit."""
    state = _repro(title, command, return_state=True)
    if state.is_cancelled():
        raise KeyboardInterrupt
    if not state.is_completed():
        sys.exit(1)


@flow(name="repro", flow_run_name="{title}", persist_result=False)
def _repro(title: str, command: list[str]) -> State:
    environment = os.environ | {
        _PARENT_VARIABLE: str(flow_run.id),
        LAUNCHER_VARIABLE: str(os.getpid()),
        # The stages call `turnpath`, which should be this one even if its venv is not active.
        "PATH": os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")]),
    }
    with watched(flow_run.id), noting_interrupts() as interrupts:
        code = subprocess.run(command, env=environment).returncode
    if interrupts:
        return Cancelled(message="Interrupted")
    return Failed(message=f"It exited with {code}") if code else Completed()


def run_stage_flow(run: Callable[[Job], None], job: Job) -> None:
    """Run a stage as a flow, which is a child of the parent flow if there is one."""
    name = job.title

    # The name says all. To record a parameter, Prefect would import FastAPI in every stage.
    @flow(name=name.partition("@")[0], flow_run_name=name, persist_result=False)
    def named() -> None:
        with watched(flow_run.id), blaming_plugins():
            stage_progress()
            run(job)
            finish_progress()

    if _PARENT_VARIABLE not in os.environ:
        named()
        return
    # Prefect knows a child flow by the task that stands for it in the parent.
    with get_client(sync_client=True) as client:
        stand_in = client.create_task_run(
            Task(named.fn, name=name),
            flow_run_id=UUID(os.environ[_PARENT_VARIABLE]),
            dynamic_key=name,
            name=name,
            state=Pending(),
        )
        child = client.create_flow_run(named, name=name, parent_task_run_id=stand_in.id)
    run_flow(named, flow_run=child, parameters={})

"""The flow around `dvc repro`, and tying each stage's flow to it across processes."""

import os
import subprocess
import sysconfig
from collections.abc import Callable
from uuid import UUID

from prefect import Task, flow, get_client
from prefect.artifacts import update_progress_artifact
from prefect.flow_engine import run_flow
from prefect.runtime import flow_run
from prefect.states import Completed, Failed, Pending, State
from prefect.utilities.callables import get_call_parameters

from turnpath.flows.runtime.dvc_command import DVC
from turnpath.flows.runtime.lifetime import LAUNCHER_VARIABLE
from turnpath.flows.runtime.reporting import progress_bar

_PARENT_VARIABLE = "TURNPATH_PARENT_FLOW_RUN"


def run_dvc(title: str, arguments: list[str]) -> bool:
    """Returns whether it succeeded."""
    return _repro(title, arguments, return_state=True).is_completed()


@flow(name="repro", flow_run_name="{title}", persist_result=False)
def _repro(title: str, arguments: list[str]) -> State:
    environment = os.environ | {
        _PARENT_VARIABLE: str(flow_run.id),
        LAUNCHER_VARIABLE: str(os.getpid()),
        # The stages call `turnpath`, which should be this one even if its venv is not active.
        "PATH": os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")]),
    }
    done = subprocess.run([*DVC, *arguments], env=environment)
    return Failed(message=f"dvc exited with {done.returncode}") if done.returncode else Completed()


def run_stage_flow(run: Callable[[str, str], None], stage: str, item: str) -> None:
    name = f"{stage}@{item}"

    @flow(name=stage, flow_run_name=name, persist_result=False)
    def named(stage: str, item: str) -> None:
        bar = progress_bar()
        run(stage, item)
        update_progress_artifact(bar, 100)

    if _PARENT_VARIABLE not in os.environ:
        named(stage, item)
        return
    # Prefect knows a child flow by the task that stands for it in the parent.
    parameters = get_call_parameters(named.fn, (stage, item), {})
    with get_client(sync_client=True) as client:
        stand_in = client.create_task_run(
            Task(named.fn, name=name),
            flow_run_id=UUID(os.environ[_PARENT_VARIABLE]),
            dynamic_key=name,
            name=name,
            state=Pending(),
        )
        child = client.create_flow_run(
            named, name=name, parameters=parameters, parent_task_run_id=stand_in.id
        )
    run_flow(named, flow_run=child, parameters=parameters)

"""Running work as a Prefect flow run whose final state says why it ended.

Left to itself, Prefect's engine shows Ctrl-C as a crash, and fails finished work if its server
has gone. So the work's outcome is kept here, and the engine is only told it.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any
from uuid import UUID

from prefect import Flow, Task, flow, get_client, get_run_logger
from prefect.client.schemas import FlowRun
from prefect.context import SyncClientContext
from prefect.exceptions import Abort, Pause, PrefectHTTPStatusError
from prefect.flow_engine import run_flow
from prefect.states import Cancelled, Failed, Pending, State

from dialogcore.errors import TurnpathError
from turnpath.flows.runtime.failures import describe_error
from turnpath.flows.runtime.lifetime import interrupted, noting_interrupts
from turnpath.flows.runtime.open_runs import watched
from turnpath.flows.runtime.reporting import report_server_fault
from turnpath.flows.runtime.server import describe_fault


def run_as_flow(name: str, title: str, work: Callable[[], State], parent: str | None) -> State:
    """Give the state that `work` gives, or raise what it raises. `parent` is a flow run's id."""
    outcomes: list[tuple[State, BaseException | None]] = []

    # The title says all. To record a parameter, Prefect would import FastAPI in every stage.
    @flow(name=name, persist_result=False, validate_parameters=False)
    def recorded() -> State:
        state, error = _outcome(work)
        outcomes.append((state, error))
        note_ending({"type": state.type.value, "message": state.message})
        return state

    with noting_interrupts():
        try:
            # One client for both, since each new one loads every TLS certificate.
            with SyncClientContext.get_or_create():
                run = _create_run(recorded, title, parent)
                with watched(str(run.id)) as note_ending:
                    run_flow(recorded, flow_run=run, parameters={}, return_type="state")
        except (Exception, Abort, Pause) as fault:
            if outcomes:
                report_server_fault(fault)
            elif isinstance(fault, OSError):
                raise
            else:
                hint = "Run the command again, to go on from what is finished."
                raise TurnpathError(f"{describe_fault(fault)} {hint}") from None
    if interrupted.is_set():
        raise KeyboardInterrupt
    if not outcomes:
        raise TurnpathError(f"{title}: the Prefect server ended this run before it began.")
    state, error = outcomes[0]
    if error:
        raise error
    return state


def _outcome(work: Callable[[], State]) -> tuple[State, BaseException | None]:
    error = None
    try:
        with noting_interrupts(raises=True):
            state = work()
    # Lightning turns Ctrl-C into SystemExit.
    except (Exception, KeyboardInterrupt, SystemExit) as raised:
        state, error = Failed(message=describe_error(raised)), raised
    if interrupted.is_set() or isinstance(error, KeyboardInterrupt):
        return Cancelled(message="Interrupted"), KeyboardInterrupt()
    if not state.is_completed():
        unforeseen = None if isinstance(error, TurnpathError) else error
        get_run_logger().error("%s", state.message, exc_info=unforeseen)
    return state, error


def _create_run(of: Flow[..., Any], title: str, parent: str | None) -> FlowRun:
    with get_client(sync_client=True) as client:
        stand_in = None
        if parent:
            # Prefect knows a child flow by a task in its parent, which a user may have deleted.
            with suppress(PrefectHTTPStatusError):
                task = Task(of.fn, name=title)
                stand_in = client.create_task_run(
                    task, UUID(parent), dynamic_key=title, name=title, state=Pending()
                ).id
        return client.create_flow_run(of, name=title, parent_task_run_id=stand_in)

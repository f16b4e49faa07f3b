"""Entry points of the pipeline: one stage as DVC calls it, the whole of it, and the UI."""

import contextlib
import importlib
import os
import signal
import sys
from collections.abc import Iterator
from pathlib import Path

from dialogcore.errors import TurnpathError, suggest
from dialogcore.plugins import blaming_plugins
from dialogcore.runtime.start_up import loading_libraries
from dialogcore.storage.files import remove_drafts
from pdc.graph.declarations import STEPS
from turnpath._resume_hint import told_how_to_resume
from turnpath.flows.runtime.dvc_main import record_error
from turnpath.flows.runtime.failures import describe_error, server_faults
from turnpath.flows.runtime.job import Job
from turnpath.flows.runtime.lifetime import (
    CALLER_VARIABLE,
    DVC,
    dvc_process,
    exit_with_callers,
    exit_within,
    succeeded,
)
from turnpath.flows.stages import STAGES
from turnpath.flows.workspace import layout
from turnpath.flows.workspace.params import Params
from turnpath.flows.workspace.params_file import load_params


def run_stage(stage: str, corpus: str, item: str) -> None:
    try:
        with told_how_to_resume(), blaming_plugins():
            _run_stage(stage, corpus, item)
        succeeded.set()
    except Exception as error:
        record_error(f"{os.environ.get('DVC_STAGE', stage)} failed: {describe_error(error)}")
        raise
    finally:
        if server_faults:
            # At exit, Prefect would retry each unsent event for seven seconds.
            exit_within(3, int(not succeeded.is_set()))


def _run_stage(stage: str, corpus: str, item: str) -> None:
    exit_with_callers()
    params = load_params()
    if stage == "fingerprints":
        _start_server_early()
        _check_workspace(params)
        return
    if stage not in STAGES:
        raise TurnpathError(f"dvc.yaml: there is no stage '{stage}'. {suggest(stage, STAGES)}")
    spec, job = STAGES[stage], Job(stage, corpus, item, params)
    if not spec.is_flow:
        importlib.import_module(spec.module).run(job)
        return
    is_fork = CALLER_VARIABLE in os.environ
    if is_fork and stage in STEPS and not os.environ.get("TURNPATH_RAY_ADDRESS"):
        from dialogcore.runtime.workers import fork_workers

        fork_workers()
    from turnpath.flows.runtime.server import prefect_server

    with prefect_server() as wait_for_server:
        with loading_libraries():
            from turnpath.flows.runtime.parent import run_stage_flow

            module = importlib.import_module(spec.module)
        wait_for_server()
        run_stage_flow(module.run, job)


def _start_server_early() -> None:
    """Start the server in a workspace that has never run, since stages are sure to follow."""
    if not Path("dvc.lock").exists() and "PREFECT_API_URL" not in os.environ and dvc_process():
        from turnpath.flows.runtime.server import prefect_server

        with prefect_server():
            pass


def _check_workspace(params: Params) -> None:
    """Run the `fingerprints` stage. It is no flow, as every `dvc repro` waits for it."""
    from turnpath.flows.workspace.fingerprints import write_fingerprints
    from turnpath.flows.workspace.pipeline import require_current_pipeline

    require_current_pipeline(params)
    write_fingerprints(params)
    # Every other stage reads a fingerprint, so DVC's lock lets none of them run just now.
    remove_drafts(layout.LOCAL)
    remove_drafts(layout.MODELS)
    for folder in (layout.INPUTS, layout.TABLES):
        remove_drafts(folder, "*/")


@contextlib.contextmanager
def pipeline_server(workers: int | None) -> Iterator[None]:
    """Keep the workspace's Prefect server up for the block, and print the address of its UI."""
    from turnpath.flows.runtime.server import prefect_server

    load_params()
    if workers:
        os.environ["TURNPATH_WORKERS"] = str(workers)
    with told_how_to_resume(), prefect_server() as wait_for_server:
        print(f"Prefect UI: {wait_for_server()}", flush=True)
        yield


def run_command(title: str, command: list[str]) -> None:
    """Run a command of stages inside `pipeline_server`, and exit if it fails."""
    # Prefect reads its server's address on import.
    from turnpath.flows.runtime.parent import run_parent_flow

    run_parent_flow(title, command)


def run_pipeline(target: str | None, workers: int | None) -> None:
    """Run `dvc repro` under one parent flow, and print the workspace's scores."""
    from turnpath.flows.runtime.server import uses_workspace_server

    with pipeline_server(workers):
        try:
            run_command("dvc repro", [*DVC, "repro", *(["--", target] if target else [])])
            from turnpath.flows.workspace.summary import summarise

            print(summarise())
        finally:
            if uses_workspace_server():
                print("\nTo see this run in the Prefect UI later, run `turnpath ui`.", flush=True)


def serve_ui(port: int) -> None:
    from turnpath.flows.runtime.server import prefect_server, wait_while_serving

    # The history needs a workspace, but none of its settings.
    if not layout.PARAMS.exists():
        load_params()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with prefect_server(port) as wait_for_server, contextlib.suppress(KeyboardInterrupt):
        print(f"Prefect UI: {wait_for_server()}\nPress Ctrl-C to stop.", flush=True)
        wait_while_serving()

"""Entry points of the pipeline: one stage as DVC calls it, the whole of it, and the UI."""

import contextlib
import importlib
import os
import signal
import sys
import threading
from collections.abc import Iterator

from dialogcore.errors import TurnpathError, suggest
from dialogcore.runtime.start_up import loading_libraries
from dialogcore.storage.files import remove_drafts
from turnpath.flows.stages import STAGES
from turnpath.flows.workspace import layout
from turnpath.flows.workspace.fingerprints import write_fingerprints
from turnpath.flows.workspace.params import load_params


def run_stage(stage: str, item: str) -> None:
    params = load_params()
    if stage == "fingerprints":
        # No flow: it runs on every `dvc repro`, which must be quick when nothing is stale.
        write_fingerprints(params)
        _remove_drafts()
        return
    if stage not in STAGES:
        raise TurnpathError(f"dvc.yaml: there is no stage '{stage}'. {suggest(stage, STAGES)}")
    from turnpath.flows.runtime.lifetime import exit_with_callers
    from turnpath.flows.runtime.server import prefect_server

    exit_with_callers()
    with prefect_server() as wait_for_server:
        with loading_libraries():
            from turnpath.flows.runtime.parent import run_stage_flow

            module = importlib.import_module(STAGES[stage].module)
        wait_for_server()
        try:
            run_stage_flow(module.run, stage, item)
        except (KeyboardInterrupt, SystemExit):
            # Lightning turns the first into the second.
            raise TurnpathError("Interrupted. `dvc repro` goes on from what is finished.") from None


def _remove_drafts() -> None:
    """Every other stage reads a fingerprint, so DVC's lock lets none of them run just now."""
    remove_drafts(layout.LOCAL)
    remove_drafts(layout.PDC_MODEL.parent)
    for corpus in ("avsd", "noesis", "oracle"):
        remove_drafts(layout.INPUTS / corpus)
        remove_drafts(layout.TABLES / corpus)


@contextlib.contextmanager
def pipeline_server(workers: int | None) -> Iterator[None]:
    from turnpath.flows.runtime.server import prefect_server

    load_params()
    if workers:
        os.environ["TURNPATH_WORKERS"] = str(workers)
    with prefect_server() as wait_for_server:
        print(f"Prefect UI: {wait_for_server()}", flush=True)
        yield


def run_pipeline(target: str | None, workers: int | None) -> bool:
    """`dvc repro` under one parent flow. Returns whether it succeeded."""
    with pipeline_server(workers):
        from turnpath.flows.runtime.parent import run_dvc

        return run_dvc("dvc repro", ["repro", *(["--", target] if target else [])])


def serve_ui(port: int) -> None:
    from turnpath.flows.runtime.server import prefect_server

    load_params()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with prefect_server(port) as wait_for_server:
        print(f"Prefect UI: {wait_for_server()}\nPress Ctrl-C to stop.", flush=True)
        with contextlib.suppress(KeyboardInterrupt):
            threading.Event().wait()

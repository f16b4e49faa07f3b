"""Entry points of the pipeline: one stage as DVC calls it, the whole of it, and the UI."""

import contextlib
import importlib
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path

from dialogcore.errors import TurnpathError, suggest
from dialogcore.runtime.start_up import loading_libraries
from dialogcore.storage.files import remove_drafts
from pdc.graph.declarations import STEPS
from turnpath.flows.runtime.job import Job
from turnpath.flows.runtime.lifetime import dvc_process, exit_with_callers, told_how_to_resume
from turnpath.flows.stages import STAGES
from turnpath.flows.workspace import layout
from turnpath.flows.workspace.params import Params
from turnpath.flows.workspace.params_file import load_params


@told_how_to_resume("`dvc repro` again")
def run_stage(stage: str, corpus: str, item: str) -> None:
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
    if stage in STEPS and spec.packages and not os.environ.get("TURNPATH_RAY_ADDRESS"):
        _preload_graph_workers(spec.packages)
    from turnpath.flows.runtime.server import prefect_server

    exit_with_callers()
    with prefect_server() as wait_for_server:
        with loading_libraries():
            from turnpath.flows.runtime.parent import run_stage_flow

            module = importlib.import_module(spec.module)
        wait_for_server()
        try:
            run_stage_flow(module.run, job)
        except SystemExit:
            # Lightning turns Ctrl-C into this.
            raise KeyboardInterrupt from None


def _preload_graph_workers(packages: Sequence[str]) -> None:
    """The workers' libraries then load while this process imports Prefect."""
    from dialogcore.runtime.workers import preload_workers

    spacy = ["turnpath.flows.runtime.spacy_preload"] if "spacy" in packages else []
    preload_workers([*spacy, *packages, "turnpath.cli", "pyarrow.parquet"])


def _start_server_early() -> None:
    """In a workspace that has never run, stages are sure to follow. Under DVC it stays for them."""
    if not Path("dvc.lock").exists() and "PREFECT_API_URL" not in os.environ and dvc_process():
        from turnpath.flows.runtime.server import prefect_server

        with prefect_server():
            pass


def _check_workspace(params: Params) -> None:
    """This is no flow: it runs on every `dvc repro`, which must be quick when nothing is stale."""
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
    from turnpath.flows.runtime.server import prefect_server

    load_params()
    if workers:
        os.environ["TURNPATH_WORKERS"] = str(workers)
    with told_how_to_resume("the same command again"), prefect_server() as wait_for_server:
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

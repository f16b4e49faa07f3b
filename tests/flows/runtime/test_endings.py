"""How a run's ending is told from what its processes leave behind."""

import signal
import subprocess

import pytest

from tests.support import ROOT, run, started
from turnpath.flows.runtime.dvc_main import ERRORS_VARIABLE
from turnpath.flows.runtime.parent import final_state

EXITED = "failed to reproduce 'links@avsd': failed to run: turnpath stage links avsd, exited with "
INTERRUPT_WHILE_LOADING = """
import signal, sys

def press(event, arguments):
    if event == "import" and arguments[0] == "psutil":
        signal.raise_signal(signal.SIGINT)

sys.addaudithook(press)
"""


@pytest.mark.parametrize(
    ("code", "errors", "kind", "message"),
    [
        (0, ["a stage that DVC went on without"], "COMPLETED", None),
        (-9, [], "CRASHED", "DVC was killed by signal 9."),
        (255, [EXITED + "-9"], "CRASHED", "links@avsd was killed by signal 9."),
        (255, [EXITED + "139"], "CRASHED", "links@avsd was killed by signal 11."),
        (255, [EXITED + "130"], "CANCELLED", "Interrupted"),
        (252, ["interrupted by the user"], "CANCELLED", "Interrupted"),
        (255, [EXITED + "3"], "FAILED", EXITED + "3"),
        (255, ["links@avsd failed: why", EXITED + "1"], "FAILED", "links@avsd failed: why"),
    ],
)
def test_the_parent_flow_ends_as_its_command_did(code, errors, kind, message):
    state = final_state(code, errors)
    assert (state.type.value, state.message) == (kind, message)


def test_a_stage_records_its_name_and_its_error_for_the_parent_flow(tmp_path):
    variables = {ERRORS_VARIABLE: str(tmp_path / "errors"), "DVC_STAGE": "links@avsd"}
    done = run("turnpath", "stage", "links", "avsd", cwd=tmp_path, fails=True, **variables)
    assert "params.yaml: not found" in done.stderr
    assert (tmp_path / "errors").read_text() == done.stderr.replace("Error:", "links@avsd failed:")


def test_ctrl_c_while_a_stage_loads_gives_the_hint_alone(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(INTERRUPT_WHILE_LOADING)
    options = {"cwd": tmp_path, "stderr": subprocess.PIPE, "PYTHONPATH": f"{tmp_path}:{ROOT}"}
    with started("turnpath", "stage", "links", "avsd", **options) as stage:
        _, errors = stage.communicate(timeout=120)
    assert errors == "\nInterrupted. To go on from what is finished, run `dvc repro` again.\n"
    assert stage.returncode == 128 + signal.SIGINT

"""`python -m benchmarks.gpu`, at a small size, on whichever device there is."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from benchmarks.gpu import Run, check_row
from benchmarks.gpu_inputs import Inputs
from benchmarks.gpu_jobs import jobs

JOBS = jobs(Inputs(Path("unused"), is_small=True))


def test_the_pretrained_models_pass_their_checks_and_are_timed():
    command = [sys.executable, "-m", "benchmarks.gpu", "--small", "--models", "cpu-best"]
    done = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    rows = [line.strip("| ").split(" | ") for line in done.stdout.splitlines()]
    for name, unit in {"PDC, `cpu-best`": "dialogues", "STM, `cpu-best`": "contexts"}.items():
        checks, timing = (row for row in rows if row[0] == name)
        assert checks[-1] == "passed" and timing[3].endswith(unit)


@pytest.mark.parametrize(
    ("failure", "in_whole", "in_resumed"),
    [
        ("loss", {"loss_gap": 0.1}, {}),
        ("scores", {"score_gap": float("nan")}, {}),
        ("learning", {"baseline": 2.0}, {}),
        ("resuming", {}, {"steps": [1, 2]}),
        ("resuming", {}, {"epochs": [{"train_loss": 3.3}]}),
    ],
)
def test_each_check_can_fail(failure, in_whole, in_resumed):
    run = Run([{"train_loss": 3.0, "valid_answer_loss": 2.5}], steps=[2], baseline=4.0)
    assert check_row(JOBS[0], run, run)[1] == []
    assert check_row(JOBS[0], replace(run, **in_whole), replace(run, **in_resumed))[1] == [failure]

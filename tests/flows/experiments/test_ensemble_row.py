"""An ensemble's row, from the engine's call to the stage's model, without a pipeline."""

from contextlib import closing
from pathlib import Path

import pytest

from stm.model.folder import load_models, save_models
from tests.stm.support import small_config, untrained
from turnpath.flows.experiments import rankings
from turnpath.flows.experiments.dvc_experiments import Outputs
from turnpath.flows.experiments.engine import make_request, plan_runs
from turnpath.flows.runtime.job import Job
from turnpath.flows.stages.stm import rank_ensemble
from turnpath.flows.workspace.params_file import load_params

ENCODERS = ["gru", "lstm", "transformer"]


@pytest.fixture
def ranked(unbuilt, monkeypatch):
    """Gets the arguments of each ranking that the stage asks for."""
    calls = []
    monkeypatch.setattr(rank_ensemble, "rank_split", lambda job, *rest: calls.append(rest))
    return calls


def save_members(suffix):
    for encoder in ENCODERS:
        model = untrained(small_config("", encoder=encoder))
        save_models([model], Path(f"models/stm-1/stm_{encoder}{suffix}"))


def run_stage(title, command):
    if command[0] == "turnpath":
        rank_ensemble.run(Job(*command[2:], load_params()))
        raise SystemExit


def encoders(folder):
    return [member.network.config.encoder for member in load_models(folder)]


def test_an_ensemble_joins_the_models_of_its_own_seed_and_trains_none(ranked, monkeypatch):
    monkeypatch.setattr(rankings, "run_command", run_stage)
    request = make_request("stm-1", seeds="4,")
    *members, ensemble = plan_runs(request, ["stm_ensemble"])
    assert sorted(run.params.stm.model.encoder for run in members) == ENCODERS
    assert rankings.plan(request, ensemble) == []
    save_members(".seed4")
    # The experiment was never run, so this also shows that none is opened.
    with pytest.raises(SystemExit), closing(Outputs(request.experiment(ensemble))) as outputs:
        rankings.collect(request, ensemble, outputs)
    ((model, split, out),) = ranked
    assert encoders(model) == ENCODERS
    assert out == request.results(ensemble) / f"{split}.json"

import pytest

from dialogcore.errors import TurnpathError
from pdc.config import ModelConfig, SearchConfig, TrainingConfig
from pdc.graph.settings import GraphSettings
from stm import config as stm_config
from tests.support import ROOT, SAMPLE
from turnpath.flows.corpora.dialogues import Dialogues
from turnpath.flows.workspace.data_flags import DataFlags, find_corpora
from turnpath.flows.workspace.init import render_params
from turnpath.flows.workspace.params import PdcParams
from turnpath.flows.workspace.params_file import load_params
from turnpath.flows.workspace.pipeline import render_pipeline
from turnpath.flows.workspace.presets import PRESETS

DATA = find_corpora(DataFlags(SAMPLE, SAMPLE.with_name("noesis")), ROOT).sections
CPU = render_params("cpu", DATA)


def load(tmp_path, text):
    (tmp_path / "params.yaml").write_text(text)
    return load_params(tmp_path / "params.yaml")


def test_the_cpu_preset_is_the_papers_method_at_the_codes_default_sizes(tmp_path):
    params = load(tmp_path, CPU)
    assert params.graph == GraphSettings()
    assert params.pdc == PdcParams(
        model=ModelConfig(copy_history=True, turn_vectors="words"),
        training=TrainingConfig(generate_with_dropout=False),
        search=SearchConfig(),
    )
    assert params.stm.model == stm_config.ModelConfig()
    assert params.stm.training == stm_config.TrainingConfig()


def test_a_small_corpus_changes_only_the_presets_training(tmp_path):
    small, usual = load(tmp_path, render_params("cpu", DATA, is_small=True)), load(tmp_path, CPU)
    assert small.pdc.model == usual.pdc.model
    assert small.pdc.training == TrainingConfig(generate_with_dropout=False, dialogues_per_batch=2)
    best = load(tmp_path, render_params("cpu-best", DATA, is_small=True))
    assert (best.pdc.training.epochs, best.stm.training.epochs) == (3, 3)
    assert best.pdc.training.pretrained_learning_rate == 0.0001


def test_cpu_best_propagates_on_avsd_and_only_retrieves_on_other_corpora(tmp_path):
    own = find_corpora(DataFlags(dialogues=[SAMPLE / "train_set4DSTC7-AVSD.json"]), tmp_path)
    for sections, is_avsd in ((DATA, True), (own.sections, False)):
        params = load(tmp_path, render_params("cpu-best", sections))
        model = params.pdc_model(params.corpora.pdc[0])
        assert model.graph_propagation == model.path_propagation == is_avsd != model.retrieves
        assert model.learns_paths


def test_presets_are_valid_and_differ(tmp_path):
    presets = [load(tmp_path, render_params(name, DATA)) for name in PRESETS]
    assert len({p.pdc.model for p in presets}) == len({p.stm.model for p in presets}) == 4
    weights = (preset.pdc.training.question_loss_weight for preset in presets)
    assert dict(zip(PRESETS, weights, strict=True)) == dict.fromkeys(PRESETS, 0) | {"paper": 1}


def test_params_as_typed_on_windows(tmp_path):
    typed = "\ufeff" + CPU.replace("learning_rate: 0.002", "learning_rate: 2e-3")
    assert "2e-3" in typed
    assert load(tmp_path, typed.replace("\n", "\r\n")) == load(tmp_path, CPU)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("threshold:", "treshold:", "graph.treshold: unknown param. Did you mean 'threshold'"),
        ("learning_rate:", "Learning-Rate:", "training.Learning-Rate: .* mean 'learning_rate'"),
        ("graph:", "Graph:", "Graph: unknown param. Did you mean 'graph'"),
        ("name: stm", "name: esim", "stm.model.name: .*dual_lstm"),
        ("protocol:", "protocl:", "avsd.references.dstc7.protocl: .* mean 'protocol'"),
        ("threshold: 0.75", "threshold: 75", "graph.threshold: .*must be from 0 to 1"),
        ("threshold: 0.75", "threshold: 0,75", "graph.threshold: .*number.*'0,75'"),
        ("width: 128", "width: 126", "pdc.model.width: .*multiple of heads"),
        (
            "resolver: ranker",
            "resolver: best",
            "graph.resolver: .*'ranker', 'rules' or 'neural'",
        ),
        (
            "epochs: 14",
            "epochs: true",
            "pdc.training.epochs: is true or false, but must be a number",
        ),
        ("dropout: 0.2", "dropout: false", "pdc.model.dropout: is true or false"),
        ("oracle: {}", "oracle:", r"avsd.oracle: has no value.* Write \{\}"),
        ("start_from: null", "start_from: models/pdc", "start_from: .*Copy the model"),
        ("noesis:", "noesys:", "noesys: unknown param. Did you mean 'noesis'"),
    ],
)
def test_faults_name_line_key_and_cause(tmp_path, old, new, message):
    line = CPU[: CPU.index(old)].count("\n") + 1
    with pytest.raises(TurnpathError, match=f"params.yaml: line {line}: .*{message}"):
        load(tmp_path, CPU.replace(old, new, 1))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("train: train\n", "train: dstc7\n", "'dstc7' stands twice"),
        ("train: train\n", "train: trian\n", "'trian' is not in files. Did you mean 'train'"),
        ("    dstc7: data", "    a;b: data", "avsd.files.a;b"),
        ("turns: [avsd, noesis]", "turns: [avsd]", "noesis in stm, so turns needs it too"),
        ("linked_turns: 0", "linked_turns: 2", "corpora.graphs needs conversations"),
        ("linked_turns: 0", "linked_turns: 9", "linked_turns is 9, but must be from 0 to 8"),
        ("pdc: [avsd]", "pdc: [noesis]", "corpora.pdc: can't hold 'noesis'"),
        ("noesis:", "mine:\n  kind: dialogs\nnoesis:", "mine.kind: .* mean 'dialogues'"),
        ("noesis:", "oracle:\n  kind: dialogues\nnoesis:", "needs a name of its own"),
        ("max_ties: 64", "max_ties: 64\n  max_ties: 65", "duplicate key"),
    ],
)
def test_inconsistent_params(tmp_path, old, new, message):
    with pytest.raises(TurnpathError, match=message):
        load(tmp_path, CPU.replace(old, new))


def test_the_checkout_has_the_sample_preset():
    assert (ROOT / "params.yaml").read_text() == render_params("sample", DATA)
    assert (ROOT / "dvc.yaml").read_text() == render_pipeline(load_params(ROOT / "params.yaml"))


def test_retrieval_is_off_for_avsd_alone_unless_it_is_set(tmp_path):
    params = load(tmp_path, CPU)
    own = Dialogues(files={"train": tmp_path}, train="train", valid=None, tests=[])
    params.sections["chats"] = own
    assert [params.pdc_model(name).retrieves for name in ("avsd", "chats")] == [False, True]
    params.pdc.model = ModelConfig(retrieval=False)
    assert not params.pdc_model("chats").retrieves

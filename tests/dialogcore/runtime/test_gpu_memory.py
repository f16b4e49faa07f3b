"""The tests raise the errors themselves, in the words of torch's allocator, CUDA and cuBLAS."""

import pytest
import torch

import turnpath
from dialogcore.errors import TurnpathError
from dialogcore.runtime.gpu_memory import explaining_out_of_memory
from pdc import config as pdc_config
from pdc import training as pdc_training
from stm import config as stm_config
from stm import training as stm_training
from stm.inference.ranking import ensemble_scores
from tests.pdc.support import random_dialogue
from tests.stm.support import no_vectors, planted, small_config, untrained
from tests.support import STORED

pytestmark = pytest.mark.filterwarnings("ignore:::lightning")


def run_out(*arguments, **options):
    raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB.")


@pytest.mark.parametrize(
    ("message", "raised"),
    [
        ("CUDA error: out of memory", TurnpathError),
        ("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate`", TurnpathError),
        ("CUDA error: device-side assert triggered", RuntimeError),
    ],
)
def test_only_a_lack_of_memory_is_explained(message, raised):
    with pytest.raises(raised), explaining_out_of_memory("training", "the batch size"):
        raise RuntimeError(message)


def test_answering_names_the_setting_and_no_dialogue(monkeypatch):
    monkeypatch.setattr("pdc.inference.answering.decode", run_out)
    answerer = turnpath.load_answerer(STORED / "models/pdc")
    with pytest.raises(TurnpathError, match=r"^The GPU ran out.*TURNPATH_BATCH_TOKENS"):
        answerer.answer({"a": [("Who is there?", "A man.")]})


def test_ranking_names_the_setting(monkeypatch):
    monkeypatch.setattr("stm.inference.ranking.score_examples", run_out)
    with pytest.raises(TurnpathError, match=r"memory in ranking.*TURNPATH_BATCH_TOKENS"):
        ensemble_scores([untrained(small_config(""))], planted(2, 0))


def test_training_names_the_setting(tmp_path, monkeypatch):
    monkeypatch.setattr("pdc.training.loss_sums", run_out)
    monkeypatch.setattr("stm.training.ranking_loss", run_out)
    shards, corpus = [[random_dialogue(0)]], planted(8, 0)
    settings = pdc_config.ModelConfig(width=8), pdc_config.TrainingConfig()
    with pytest.raises(TurnpathError, match=r"Lower pdc\.training\.dialogues_per_batch"):
        pdc_training.train(shards, shards, *settings, tmp_path)
    settings = small_config(""), stm_config.TrainingConfig()
    with pytest.raises(TurnpathError, match=r"Lower stm\.training\.examples_per_batch"):
        stm_training.train(corpus, corpus, *settings, no_vectors, tmp_path)

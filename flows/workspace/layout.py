"""Where things lie in a workspace, from its root. dvc.yaml names the same places."""

import os
from pathlib import Path

FINGERPRINTS = Path("fingerprints")
INPUTS = Path("inputs")
FEATURES = INPUTS / "features"
TABLES = Path("tables")
CONVERSATIONS = TABLES / "conversations"
ORACLE_TABLES = TABLES / "oracle"
METRICS = Path("metrics")
RESULTS = Path("results")
VALIDATION_ANSWERS = RESULTS / "pdc" / "validation.json"
VALIDATION_SCORES = METRICS / "avsd" / "validation.json"
MODELS = Path("models")
PDC_MODEL = MODELS / "pdc"
STM_MODEL = MODELS / "stm"
RERANKERS = MODELS / "reranker"
# Unknown to DVC, which empties a stage's outputs before running it.
LOCAL = Path(".turnpath")


def local_folder() -> Path:
    """An experiment in a temporary folder shares that of its workspace, which DVC names."""
    return Path(os.environ.get("DVC_ROOT", "."), LOCAL).absolute()


def result_path(corpus: str, split: str) -> Path:
    return RESULTS / corpus / f"{split}.json"


def scores_path(corpus: str, split: str) -> Path:
    return METRICS / corpus / "scores" / f"{split}.json"


def answer_counts_path(split: str) -> Path:
    return METRICS / "noesis" / "answers" / f"{split}.json"

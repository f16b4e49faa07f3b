"""Where things lie in a workspace, from its root. dvc.yaml names the same places."""

from pathlib import Path

FINGERPRINTS = Path("fingerprints")
INPUTS = Path("inputs")
TABLES = Path("tables")
METRICS = Path("metrics")
RESULTS = Path("results")
PDC_MODEL = Path("models/pdc")
# Unknown to DVC, which empties a stage's outputs before running it.
LOCAL = Path(".turnpath")


def result_path(split: str) -> Path:
    return RESULTS / "avsd" / f"{split}.json"


def scores_path(split: str) -> Path:
    return METRICS / "avsd" / "scores" / f"{split}.json"

"""Where things lie in a workspace, from its root. dvc.yaml is written from the same paths."""

import hashlib
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

PARAMS = Path("params.yaml")
PIPELINE = Path("dvc.yaml")
FINGERPRINTS = Path("fingerprints")
INPUTS = Path("inputs")
TABLES = Path("tables")
METRICS = Path("metrics")
RESULTS = Path("results")
MODELS = Path("models")
CONVERSATIONS = TABLES / "conversations"
ORACLE_TABLES = TABLES / "oracle"
# Unknown to DVC, which empties a stage's outputs before running it.
LOCAL = Path(".turnpath")
BUILT = (LOCAL, FINGERPRINTS, INPUTS, TABLES, METRICS, RESULTS, MODELS, Path("dvc_plots"))


def local_folder() -> Path:
    """Give the absolute `LOCAL`. An experiment in a temporary folder shares its workspace's."""
    return Path(os.environ.get("DVC_ROOT", "."), LOCAL).absolute()


def time_record(outputs: Iterable[bytes]) -> Path:
    """Give the file of the time that it took to make these outputs, which must be repeatable."""
    return local_folder() / "times" / f"{hashlib.sha256(b''.join(outputs)).hexdigest()[:16]}.json"


def fingerprint(name: str) -> Path:
    return FINGERPRINTS / f"{name}.json"


def stop_words(corpus: str) -> Path:
    return fingerprint(f"stop-words-{corpus}")


def weighted_paths(corpus: str) -> Path:
    """Give the fingerprint of what only weighted paths depend on. It is empty under `count`."""
    return fingerprint(f"weighted-paths-{corpus}")


def feature_digests(corpus: str) -> Path:
    return fingerprint(f"features-{corpus}")


def video_digests(corpus: str) -> Path:
    return fingerprint(f"videos-{corpus}")


def video_features(corpus: str) -> Path:
    """Give the streams that the `features` stage makes from a corpus's video files."""
    return INPUTS / "_video_features" / corpus


@dataclass(frozen=True)
class ModelPaths:
    """The files of one model on one corpus."""

    corpus: str
    kind: str
    is_main: bool
    """The first corpus that feeds a kind of model has the short paths, such as models/pdc."""
    shares_corpus: bool
    """Whether the corpus feeds the other kind of model too."""
    is_mined: bool

    def _own(self, root: Path) -> Path:
        return root / self.kind if self.is_main else root / self.corpus / self.kind

    def _by_split(self, folder: Path, split: str) -> Path:
        return (folder / self.kind if self.shares_corpus else folder) / f"{split}.json"

    @property
    def tables(self) -> Path:
        """Give what it trains on: the corpus's tables, or the examples mined from them."""
        return TABLES / self.corpus / "examples" if self.is_mined else TABLES / self.corpus

    @property
    def features(self) -> Path:
        return INPUTS / "features" if self.is_main else INPUTS / "_features" / self.corpus

    @property
    def training_digest(self) -> Path:
        return INPUTS / "_training" / f"{self.corpus}-{self.kind}.json"

    @property
    def text_digest(self) -> Path:
        return self.training_digest.with_suffix(".text.json")

    @property
    def inference_inputs(self) -> Path:
        """Give the folder of digests of what a trained model is run on, and run with."""
        return INPUTS / "_inference" / f"{self.corpus}-{self.kind}"

    @property
    def test_digest(self) -> Path:
        return self.inference_inputs / "tests.json"

    @property
    def reranker(self) -> tuple[Path, Path, Path]:
        """Give the model folder, the metrics folder and the digest of PDC's reranker."""
        name = "reranker"
        return MODELS / name / self.corpus, METRICS / name, self.inference_inputs / f"{name}.json"

    @property
    def model(self) -> Path:
        return self._own(MODELS)

    @property
    def model_config(self) -> Path:
        return self.model / "config.json"

    @property
    def training_metrics(self) -> Path:
        return self._own(METRICS)

    @property
    def validation_result(self) -> Path:
        return (RESULTS / self.kind if self.is_main else RESULTS / self.corpus) / "validation.json"

    @property
    def validation_scores(self) -> Path:
        return METRICS / self.corpus / "validation.json"

    def result(self, split: str, oracle: bool = False) -> Path:
        return self._by_split(RESULTS / ("oracle" if oracle else self.corpus), split)

    def scores(self, split: str, oracle: bool = False) -> Path:
        return self._by_split(METRICS / ("oracle" if oracle else self.corpus) / "scores", split)

    def mined_answers(self, split: str) -> Path:
        """Give the file of a split's right answers. A JSON file beside it counts those left out."""
        return self.tables / "answers" / f"{split}.tsv"

    def checked_answers(self, split: str) -> Path:
        return self._by_split(METRICS / self.corpus / "answers", split)

    def stage(self, name: str) -> str:
        """Give the name that one of this model's stages has in dvc.yaml."""
        return name if self.is_main else f"{name}-{self.corpus}"

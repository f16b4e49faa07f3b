"""STM's settings, as plain dataclasses. Stored params and models rely on the defaults."""

from dataclasses import dataclass
from typing import Literal

from dialogcore.errors import require_between
from dialogcore.plugins import RANKERS

RANKERS.add_own(
    stm="stm.model.spatio_temporal:STM",
    hybrid="stm.model.hybrid.network:HybridSTM",
    dual_lstm="stm.model.baselines.dual_encoders:DualLSTM",
    dme="stm.model.baselines.dual_encoders:DME",
    dme_smn="stm.model.baselines.smn:SMN",
    dam="stm.model.baselines.dam:DAM",
    dam_finetuned="stm.model.baselines.dam:FineTunedDAM",
    tfidf="stm.model.baselines.tfidf:TfIdf",
)
EncoderName = Literal["gru", "lstm", "transformer", "pretrained"]


@dataclass(frozen=True)
class ModelConfig:
    name: str = "stm"
    encoder: EncoderName = "gru"
    layers: int = 2
    hidden: int = 64
    shared_encoder: bool = True
    pretrained: str = "sentence-transformers/all-MiniLM-L6-v2"
    dropout: float = 0.2
    max_turns: int = 9
    linked_turns: int = 0
    max_words: int = 50
    min_word_count: int = 3
    cube_turns: int = 3
    """In the hybrid model, how many of the latest turns the cube holds."""
    language_model: str | None = None
    """A causal language model that reorders the network's best `rescored_candidates`."""
    rescored_candidates: int = 10

    def __post_init__(self) -> None:
        require_between("layers", self.layers, 1, 48)
        require_between("hidden", self.hidden, 1, 4096)
        require_between("dropout", self.dropout, 0, 0.9)
        require_between("max_turns", self.max_turns, 1, 100)
        require_between("linked_turns", self.linked_turns, 0, self.max_turns - 1)
        require_between("max_words", self.max_words, 1, 500)
        require_between("min_word_count", self.min_word_count, 1)
        require_between("cube_turns", self.cube_turns, 1, 100)
        require_between("rescored_candidates", self.rescored_candidates, 2, 100)
        if self.name == "hybrid" and self.encoder != "pretrained":
            raise ValueError(f"encoder is {self.encoder}, but hybrid needs pretrained. Set that")
        if self.name == "hybrid" and not self.shared_encoder:
            raise ValueError("shared_encoder is false, but hybrid has one encoder. Set true")
        if self.encoder == "pretrained" and self.name not in ("stm", "hybrid"):
            raise ValueError(f"encoder is pretrained, but {self.name} has no use for one. Set gru")


@dataclass(frozen=True)
class TrainingConfig:
    epochs: float = 3
    patience: int = 2
    learning_rate: float = 0.001
    examples_per_batch: int = 32
    negatives: int | None = 7
    held_out_share: float = 0.05
    seed: int = 0
    start_from: str | None = None
    """The folder of a trained model to fine-tune."""
    encoder_learning_rate: float = 0.0001
    """Of the hybrid model's pretrained encoder. At 0 it stays frozen."""
    hard_negatives: int = 3
    """How many of an example's negatives the hybrid model's cube is trained on."""
    frozen_layers: int = 0
    """How many of the lowest layers of the hybrid model's encoder are not trained."""
    language_model_steps: int = 300
    language_model_learning_rate: float = 0.0003

    def __post_init__(self) -> None:
        require_between("epochs", self.epochs, 0.001)
        for name in ("patience", "examples_per_batch"):
            require_between(name, getattr(self, name), 1)
        require_between("learning_rate", self.learning_rate, 1e-9, 1)
        if self.negatives is not None:
            require_between("negatives", self.negatives, 1, 1000)
        require_between("encoder_learning_rate", self.encoder_learning_rate, 0, 1)
        require_between("hard_negatives", self.hard_negatives, 1, 1000)
        require_between("frozen_layers", self.frozen_layers, 0)
        require_between("language_model_steps", self.language_model_steps, 0)
        require_between("language_model_learning_rate", self.language_model_learning_rate, 1e-9, 1)
        require_between("held_out_share", self.held_out_share, 0.001, 0.9)
        require_between("seed", self.seed, 0, 2**31)

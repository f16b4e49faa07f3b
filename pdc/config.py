"""PDC's settings, as plain dataclasses. Stored params and models rely on the defaults."""

from dataclasses import KW_ONLY, dataclass
from typing import Literal

from dialogcore.errors import require_between
from dialogcore.plugins import DECODERS, PATH_RULES

DECODERS.add_own(
    mtn="pdc.model.decoders.mtn:MtnDecoder",
    pretrained="pdc.model.decoders.pretrained:PretrainedDecoder",
)
# These work on whole batches. A plug-in's rule takes one `TurnGraph`.
PATH_RULES.add_own(
    learned="pdc.model.path_generator:PathGenerator",
    random="pdc.model.fixed_paths:random_turns",
    last="pdc.model.fixed_paths:last_turns",
    latest_link="pdc.model.fixed_paths:latest_link",
    relevance="pdc.model.fixed_paths:most_relevant",
)
_BATCH_RULES = frozenset(PATH_RULES.own)
PATH_RULES.add_own(selected="pdc.data.path_rules:selected", bm25="pdc.data.bm25_paths:best_matches")
EVIDENCE_RULE = "evidence"
"""Follows a side question's labelled evidence, so it is for analysis and never for training."""

Captions = Literal["none", "caption", "caption_and_summary"]
TextForm = Literal["avsd", "as_given"]
MAX_ANSWER_TOKENS = 1000


@dataclass(frozen=True)
class ModelConfig:
    captions: Captions = "caption_and_summary"
    min_word_count: int = 3
    width: int = 128
    heads: int = 4
    decoder_layers: int = 2
    encoder_layers: int = 1
    dropout: float = 0.2
    path_dropout: float = 0.5
    copy_words: bool = True
    decoder: str = "mtn"
    pretrained: str = "distilbert/distilgpt2"
    edges: Literal["two_way", "temporal"] = "two_way"
    graph_propagation: bool = True
    path_propagation: bool = True
    paths: str = "learned"
    last_turns: int = 2
    """How many earlier turns a `last`, `relevance` or `bm25` path takes, and retrieval keeps."""
    max_turns: int = 128
    """The most turns that are read to answer one, including itself."""
    max_history_words: int | None = 2048
    """The most words in those earlier turns."""
    max_words: int | None = 256
    """The most words that are read of one question, answer, caption or summary."""
    history: Literal["all", "path"] = "all"
    """Which earlier turns the decoder reads."""
    copy_history: bool = False
    """Whether `copy_words` may copy from those turns too."""
    turn_vectors: Literal["with_positions", "words"] = "with_positions"
    """Whether a turn's vector is the mean of its token states, or of its word embeddings alone."""
    retrieval: bool | None = None
    """Whether paths run through the most relevant turns, which are read wherever they lie.

    None leaves it to the corpus if the decoder is pretrained or there is `path_propagation`.
    Otherwise, and outside a workspace, it is false.
    """
    text_form: TextForm | None = None
    """Whether answers are lower-cased and split as AVSD's are, or written as the corpus has them.

    None leaves it to the corpus, and is `avsd` outside a workspace.
    """
    max_prompt_tokens: int | None = None
    """The most that a pretrained decoder reads for an answer, if fewer than it has room for."""

    def __post_init__(self) -> None:
        for name in ("min_word_count", "width", "heads", "decoder_layers", "last_turns"):
            require_between(name, getattr(self, name), 1)
        require_between("max_turns", self.max_turns, 1, 500)
        for name in ("max_history_words", "max_words"):
            if getattr(self, name) is not None:
                require_between(name, getattr(self, name), 1)
        if self.max_prompt_tokens is not None:
            require_between("max_prompt_tokens", self.max_prompt_tokens, 64)
        require_between("encoder_layers", self.encoder_layers, 0)
        for name in ("dropout", "path_dropout"):
            require_between(name, getattr(self, name), 0, 0.9)
        if self.width % 2 or self.width % self.heads:
            raise ValueError(
                f"width is {self.width}, but must be even and a multiple of heads ({self.heads})"
            )
        if self.history == "path" and not self.path_propagation:
            raise ValueError("history is 'path', so path_propagation must be true")

    @property
    def retrieves(self) -> bool:
        return bool(self.retrieval)

    @property
    def has_paths(self) -> bool:
        return self.path_propagation or self.retrieves

    @property
    def reads_graph(self) -> bool:
        return self.graph_propagation or self.has_paths

    @property
    def learns_paths(self) -> bool:
        return self.has_paths and self.paths == "learned"

    @property
    def has_given_paths(self) -> bool:
        """Whether paths are found from the tables, before the network runs."""
        return self.has_paths and self.paths not in _BATCH_RULES

    @property
    def reads_relevance(self) -> bool:
        is_ranked = self.retrieves and not self.has_given_paths
        return is_ranked or (self.has_paths and self.paths in ("relevance", "selected"))

    @property
    def keeps_text(self) -> bool:
        return self.text_form == "as_given"


@dataclass(frozen=True)
class TrainingConfig:
    epochs: float = 14
    """With a fraction, the last epoch is cut short."""
    warmup_epochs: float = 1.0
    learning_rate: float = 0.002
    pretrained_learning_rate: float = 0.0002
    dialogues_per_batch: int = 8
    label_smoothing: float = 0.1
    decoder_path: Literal["ground_truth", "generated"] = "generated"
    held_out_share: float = 0.08
    seed: int = 0
    start_from: str | None = None
    """The folder of a trained model to fine-tune."""
    generate_with_dropout: bool = True
    """Whether the path generator's dropout is on while it generates the decoder's paths."""
    ema_decay: float = 0.0
    """Above 0, an exponential moving average of the weights is validated and saved."""
    frozen_layers: int = 0
    """How many of a pretrained decoder's lowest layers are not trained."""
    freeze_embeddings: bool = False
    """Whether its embeddings and output layer are not trained."""
    question_loss_weight: float = 0.0
    """Of MTN's auto-encoding loss, which only a model with video has."""

    def __post_init__(self) -> None:
        require_between("question_loss_weight", self.question_loss_weight, 0, 100)
        require_between("epochs", self.epochs, 0.001)
        require_between("frozen_layers", self.frozen_layers, 0)
        require_between("ema_decay", self.ema_decay, 0, 0.99999)
        require_between("warmup_epochs", self.warmup_epochs, 0)
        for name in ("learning_rate", "pretrained_learning_rate"):
            require_between(name, getattr(self, name), 1e-9, 1)
        require_between("dialogues_per_batch", self.dialogues_per_batch, 1)
        require_between("label_smoothing", self.label_smoothing, 0, 0.9)
        require_between("held_out_share", self.held_out_share, 0.001, 0.9)
        require_between("seed", self.seed, 0, 2**31)


@dataclass(frozen=True)
class SearchConfig:
    beam_size: int = 5
    max_words: int | None = None
    """The most tokens of an answer. Default: a limit that suits the model's training answers."""
    length_penalty: float = 1.0
    path_beam_size: int = 1
    _: KW_ONLY
    reranker_weight: float = 0.05
    wrong_paths: bool = False
    """As a test, follow other turns than the path's."""
    paths: Literal["last", "bm25", "relevance", "selected", "evidence"] | None = None
    """As a test, follow this rule's paths and not the model's own."""

    def __post_init__(self) -> None:
        for name in ("beam_size", "path_beam_size"):
            require_between(name, getattr(self, name), 1, 100)
        require_between("reranker_weight", self.reranker_weight, 0, 1000)
        if self.max_words is not None:
            require_between("max_words", self.max_words, 1, MAX_ANSWER_TOKENS)
        require_between("length_penalty", self.length_penalty, 0, 5)

"""What the rest of PDC needs of a decoder. `pdc.config` registers Turnpath's own."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import ClassVar, Protocol

import numpy as np
from torch import Tensor, nn

from dialogcore.plugins import DECODERS
from dialogcore.text.spelling import join_words
from dialogcore.text.vocabulary import Vocabulary
from pdc.config import ModelConfig
from pdc.data.dialogues import Dialogue
from pdc.data.rows import Row, word_row
from pdc.model.attention import Memory
from pdc.model.context import Context
from pdc.model.inputs import Batch


class SearchState(Protocol):
    """Several hypotheses for each dialogue's one target turn, which grow a token at a time."""

    end: int
    """The token that ends an answer."""

    def step(self, words: Tensor) -> Tensor:
        """Take each one's latest token [B, n], and give log probabilities [B, n, vocabulary].

        What it gives for a hypothesis whose token is `end` is never read.
        """

    def reorder(self, parents: Tensor) -> None:
        """Let hypothesis [b, i] continue what was hypothesis [b, parents[b, i]]."""

    def select_rows(self, rows: Tensor) -> None:
        """Continue with these dialogues alone."""


class Decoder(nn.Module):
    """A subclass defines `forward` and `start_search`.

    The other methods suit a decoder that writes in PDC's own vocabulary and is trained from
    scratch. One with its own tokenizer, files or pretrained weights overrides them.
    """

    weight_settings: ClassVar[tuple[str, ...]] = ()
    """The keys of `ModelConfig` that only this decoder reads, and that shape its weights."""

    def __init__(
        self, config: ModelConfig, vocabulary: Vocabulary, extra_sources: int, saved: Path | None
    ) -> None:
        """`extra_sources` counts video streams and propagated memories.

        `saved` is the model folder whose weights are about to be loaded, or None for a new model.
        """
        super().__init__()
        self.vocabulary, self.reads_path = vocabulary, config.history == "path"
        self.keeps_text = config.keeps_text
        self.registered_as = self.description = config.decoder
        """`description` is what a result file calls this decoder."""

    def forward(self, batch: Batch, context: Context, propagated: list[Memory]) -> Tensor:
        """Give log probabilities [tokens, vocabulary] after each real token of `batch.answers`."""
        raise NotImplementedError

    def losses(
        self, batch: Batch, context: Context, propagated: list[Memory], smoothing: float
    ) -> Tensor:
        """Give each real token's cross entropy [tokens]. Override it only to do that faster."""
        log_p = self.checked(self(batch, context, propagated), batch.answers.real.shape)
        losses = -log_p.gather(-1, batch.answers.unpadded(batch.next_words)[:, None])[:, 0]
        return losses.lerp(-log_p.mean(-1), smoothing) if smoothing else losses

    def checked(self, log_p: Tensor, tokens: Sequence[int]) -> Tensor:
        """Give what `forward` or `step` gave, if that is a distribution for each of the tokens."""
        name, wanted = self.registered_as, f"log probabilities of shape {[*tokens, 'vocabulary']}"
        if name in DECODERS.own:
            return log_p
        if not isinstance(log_p, Tensor) or log_p.shape[:-1] != tuple(tokens):
            given = list(log_p.shape) if isinstance(log_p, Tensor) else type(log_p).__name__
            raise DECODERS.refusal(name, f"gave {given}, but must give {wanted}.")
        # Masking some words leaves a sum under 1, and bfloat16 one slightly over.
        if (log_p.detach().float().logsumexp(-1) > 0.1).any():
            raise DECODERS.refusal(name, f"must give {wanted}. Apply log_softmax to its scores.")
        return log_p

    def start_search(
        self, batch: Batch, context: Context, propagated: list[Memory], hypotheses: int, words: int
    ) -> SearchState:
        """Begin `hypotheses` answers for each dialogue, each of up to `words` tokens."""
        raise NotImplementedError

    @property
    def shares_starts(self) -> bool:
        """Whether a search reads only once what the rows of its batch start with."""
        return False

    def rows(self, dialogue: Dialogue, targets: list[int]) -> list[Row]:
        """Encode a dialogue as rows of a batch, with each target turn in exactly one of them."""
        return [word_row(dialogue, targets, self.vocabulary)]

    def turns_that_fit(self, dialogue: Dialogue) -> int:
        """Give the last turn for whose whole history there is room, or 0."""
        return len(dialogue.turns)

    def retrieved_rows(self, dialogue: Dialogue, targets: list[int]) -> list[Row]:
        """Do as `rows`, for turns that were retrieved from a history that didn't fit."""
        return self.rows(dialogue, targets)

    def tokens_cut(self, row: Row, path: list[int]) -> int:
        """Count the tokens of a row with one target that are left unread along `path`."""
        return row.tokens_cut

    def tokens_read(self, row: Row, path: list[int]) -> int:
        """Count the tokens of text that the answer to a row's one target is written from."""
        turns = row.history[1]
        history = np.isin(turns, path) if self.reads_path else turns > 0
        return int(history.sum()) + row.caption.shape[1] + row.questions.shape[1]

    def text(self, tokens: Sequence[int]) -> str:
        """Turn the token ids of an answer into its text."""
        text = self.vocabulary.decode(tokens)
        return join_words(text.split(), self.vocabulary.spellings) if self.keeps_text else text

    def pretrained_parameters(self) -> Iterable[nn.Parameter]:
        """Give the parameters that keep their initial values and train at the pretrained rate."""
        return ()

    def freeze(self, layers: int, embeddings: bool) -> None:
        """Leave the lowest pretrained `layers` untrained and, if asked, the embeddings."""

    def words_added(self, count: int) -> None:
        """Adjust the weights for fine-tuning, after `count` words were added as <unknown>."""

    def save_files(self, folder: Path) -> None:
        """Write whatever the constructor needs from `saved`, apart from the weights."""

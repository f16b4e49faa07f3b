"""The rows of the paper's Table 1, and the table itself."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from dialogcore.markdown import markdown_table
from stm.config import ModelConfig, TrainingConfig


@dataclass(frozen=True)
class Row:
    title: str
    model: dict[str, Any] = field(default_factory=dict)
    training: dict[str, Any] = field(default_factory=dict)
    members: tuple[str, ...] = ()
    """The rows whose trained models an ensemble joins."""

    def settings(
        self, model: ModelConfig, training: TrainingConfig
    ) -> tuple[ModelConfig, TrainingConfig]:
        """The workspace's own, but for what makes this row."""
        chosen: dict[str, Any] = {"name": "stm", "encoder": "gru"} | self.model
        return replace(model, **chosen), replace(training, **self.training)


# The paper trains DAM on one wrong response for each right one.
_ONE_TO_ONE = {"negatives": 1}

ROWS = {
    "tfidf": Row("TF-IDF", {"name": "tfidf"}),
    "dual_lstm": Row("Dual LSTM", {"name": "dual_lstm"}),
    "dam": Row("DAM", {"name": "dam"}, _ONE_TO_ONE),
    "dam_finetuned": Row("DAM+Fine-tune", {"name": "dam_finetuned"}, _ONE_TO_ONE),
    "dme": Row("DME", {"name": "dme"}),
    "dme_smn": Row("DME-SMN", {"name": "dme_smn"}),
    "stm_transformer": Row("STM(Transformer)", {"encoder": "transformer"}),
    "stm_lstm": Row("STM(LSTM)", {"encoder": "lstm"}),
    "stm_gru": Row("STM(GRU)"),
    "stm_ensemble": Row("STM(Ensemble)", members=("stm_gru", "stm_lstm", "stm_transformer")),
    "stm_pretrained": Row("STM(pretrained)", {"encoder": "pretrained"}),
}
_COLUMNS = ("R@1", "R@10", "MRR")


def render(rows: Mapping[str, Mapping[str, Any]]) -> str:
    """Markdown, from each row's `scores` and `intervals`."""
    lines = [["model", *_COLUMNS]]
    for name, row in rows.items():
        cells = (
            "{:.3f} ({:.3f} to {:.3f})".format(row["scores"][column], *row["intervals"][column])
            for column in _COLUMNS
        )
        lines.append([ROWS[name].title, *cells])
    return markdown_table(lines)

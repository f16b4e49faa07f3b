"""The rows of the paper's Table 1 and of the table of turn choices, and their text."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from dialogcore.reports.markdown import markdown_table, with_interval
from stm.config import ModelConfig, TrainingConfig

# Every row starts from these, whatever the workspace has in their keys.
PAPER_METHOD: dict[str, Any] = {"name": "stm", "encoder": "gru", "linked_turns": 0}
_COLUMNS = ("R@1", "R@10", "MRR")


@dataclass(frozen=True)
class Row:
    title: str
    model: dict[str, Any] = field(default_factory=dict)
    training: dict[str, Any] = field(default_factory=dict)
    members: tuple[str, ...] = ()
    """The rows whose trained models an ensemble joins."""
    against: str | None = None
    """The row that its gaps are measured from."""

    def settings(
        self, model: ModelConfig, training: TrainingConfig
    ) -> tuple[ModelConfig, TrainingConfig]:
        """The workspace's own, but for what makes this row."""
        chosen = PAPER_METHOD | self.model
        return replace(model, **chosen), replace(training, **self.training)


# The paper trains DAM on one wrong response for each right one.
_ONE_TO_ONE = {"negatives": 1}

_TABLE_ONE = {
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
_TURNS = {
    "last_4": Row("last 4", {"max_turns": 4}),
    "linked_4": Row("last 2, and 2 linked", {"max_turns": 4, "linked_turns": 2}, against="last_4"),
    "last_9": Row("last 9", {"max_turns": 9}),
    "linked_9": Row("last 5, and 4 linked", {"max_turns": 9, "linked_turns": 4}, against="last_9"),
}
TABLES = {"stm-1": _TABLE_ONE, "stm-turns": _TURNS}


def render(rows: Mapping[str, Row], figures: Mapping[str, Mapping[str, Any]]) -> str:
    """Markdown, from each row's `scores` and `intervals`, and any `gaps` and `gap_intervals`."""
    gaps = _COLUMNS if any(row.against for row in rows.values()) else ()
    lines = [["model", *_COLUMNS, *(f"{column} gap" for column in gaps)]]
    for name, row in rows.items():
        own = figures[name]
        scores = (with_interval(own["scores"][c], own["intervals"][c]) for c in _COLUMNS)
        differences = (
            with_interval(own["gaps"][c], own["gap_intervals"][c], "+") if row.against else ""
            for c in gaps
        )
        lines.append([row.title, *scores, *differences])
    return markdown_table(lines)

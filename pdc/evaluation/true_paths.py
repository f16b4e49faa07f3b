"""True paths under both rules, against the evidence that LoCoMo, BEAM and QMSum label."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import polars as pl
import pyarrow as pa

from dialogcore.readers.dialogue_files import read_dialogue_file
from dialogcore.runtime.progress import with_progress
from dialogcore.transcripts import to_shards
from pdc.evaluation.relevance.figures import RESAMPLED, Figures, compared
from pdc.evaluation.relevance.labelled import scored_questions
from pdc.evaluation.relevance.systems import TURNPATH
from pdc.graph.declarations import UP_TO_EDGES
from pdc.graph.settings import Coverage, GraphSettings
from pdc.graph.side_questions import IS_SIDE
from pdc.graph.steps import build_in_memory

_Tables = Mapping[str, pa.Table]
_TURN = ["dialogue_id", "turn"]


def evaluate_true_paths(name: str, path: Path, settings: GraphSettings) -> dict[str, Figures]:
    """Give the figures of "locomo", "beam" or "qmsum", each question's over its tied paths."""
    dialogues, steps = read_dialogue_file(path, Counter()), [*UP_TO_EDGES, "relevance"]
    asked = {dialogue.id: scored_questions(name, dialogue) for dialogue in dialogues}
    shards = list(to_shards(dialogues, name))
    f1, precision, groups = defaultdict(list), defaultdict(list), []
    for shard in with_progress(shards, len(shards), f"{name} paths"):
        found = _paths_by_rule(build_in_memory(shard, settings, steps, Counter()), settings)
        for key in pl.DataFrame(shard["turns"]).select(_TURN).iter_rows():
            if not (question := asked[key[0]].get(key[1])) or question.answer is None:
                continue
            evidence = {row + 1 for row in question.evidence}
            groups.append((key[0], question.group))
            for rule, paths in found.items():
                counts = [(len(evidence.intersection(p)), len(p) - 1) for p in paths[key]]
                f1[rule].append(fmean(2 * hits / (n + len(evidence)) for hits, n in counts))
                precision[rule].append(fmean(hits / max(n, 1) for hits, n in counts))
    # QMSum's labels are whole stretches of a meeting, of which a path can hold little.
    measures = {"F1": f1} | ({"precision": precision} if name == "qmsum" else {})
    return {
        f"{name}_true_path_{measure.lower()}": compared(
            f"true path {measure}", values, groups, RESAMPLED[name]
        )
        for measure, values in measures.items()
        if groups
    }


def _paths_by_rule(tables: _Tables, settings: GraphSettings) -> dict[str, dict[tuple, list]]:
    asked = pl.DataFrame(tables["turns"]).filter(IS_SIDE).select("dialogue_id", source_turn="turn")
    # Only the side questions' paths are scored, and those need only their own links.
    links = pl.DataFrame(tables["links"]).join(asked, on=asked.columns, maintain_order="left")
    given, ranked = {**tables, "links": links.to_arrow()}, pl.DataFrame(tables["relevance"])

    def paths(coverage: Coverage, **changes: pa.Table) -> pl.DataFrame:
        own = replace(settings, coverage=coverage)
        return pl.DataFrame(build_in_memory(given | changes, own, ["paths"])["paths"])

    found = {
        TURNPATH: paths("weighted"),
        "the paper's rule": paths("count"),
        "the most relevant turn alone": ranked.filter(rank=1).select(
            "dialogue_id", turn="source", path=pl.concat_list("source", "target")
        ),
        "weighted coverage alone": paths("weighted", relevance=tables["relevance"][:0]),
    }
    return {
        rule: {row[:2]: row[2] for row in rows.group_by(_TURN).agg("path").iter_rows()}
        for rule, rows in found.items()
    }

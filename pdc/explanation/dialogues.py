"""The graph tables of some dialogues, as one JSON record for each."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import polars as pl
import pyarrow as pa

from dialogcore.storage.schemas import PAPER_TABLES, SIGNALS
from pdc.graph.declarations import STEPS
from pdc.graph.settings import Coverage, GraphSettings
from pdc.graph.side_questions import IS_SIDE
from pdc.graph.steps import build_in_memory
from pdc.graph.strength import with_idf, with_strength
from pdc.relevance.matching import Block
from pdc.relevance.messages import read_exchanges, without_removed
from pdc.relevance.reasons import reasons
from pdc.relevance.search import search
from pdc.relevance.table import index_dialogues

Record = dict[str, Any]
STORED_TIES = 2
Piece = str | dict[str, Any]
"""Unmarked text, or `text` with any of: `subnode`, its number; `noun`, the number of an
antecedent; `pronoun`, with the `noun` that it refers to. Pieces join to the text as given."""

_Rows = Sequence[Mapping[str, Any]]
_ByToken = dict[int, Mapping[str, Any]]
SHOWN_TURNS = 5


def by_dialogue(table: pa.Table) -> Mapping[str, pl.DataFrame]:
    """Give each dialogue's rows of one split's table, or no rows if it has none."""
    rows = pl.DataFrame(table)
    parts = rows.partition_by("dialogue_id", as_dict=True)
    return defaultdict(rows.clear, {str(name): part for (name,), part in parts.items()})


def describe_dialogues(tables: Mapping[str, pa.Table]) -> dict[str, Record]:
    """Give each dialogue's record by its id. Its size is in proportion to its rows.

    Links and edges are listed once, with the later turn. The page puts each turn's graph together.
    """
    if tables["links"]["idf"].null_count:
        # Formats 1 and 2 store neither.
        links = with_idf(*(pl.DataFrame(tables[name]) for name in ("links", "turns")))
        edges = with_strength(pl.DataFrame(tables["edges"]), links)
        tables = {**tables, "links": links.to_arrow(), "edges": edges.to_arrow()}
    parts = {name: by_dialogue(tables[name]) for name in PAPER_TABLES}
    return {
        name: _describe({table: rows[name] for table, rows in parts.items()})
        for name in parts["dialogues"]
    }


def _describe(rows: Mapping[str, pl.DataFrame]) -> Record:
    (head,) = rows["dialogues"].to_dicts()
    return {
        "id": head["dialogue_id"],
        "preview": head["caption"] or rows["turns"]["question"][0],
        "captions": {name: head[name] for name in ("caption", "summary") if head[name]},
        "turns": _turns(rows),
        "subnodes": _subnodes(rows),
        "mistakes": {},
        "measures": {"turns": len(rows["turns"])},
    }


def _turns(rows: Mapping[str, pl.DataFrame]) -> list[Record]:
    marks = Marks(*(rows[name].to_dicts() for name in ("tokens", "subnodes", "mentions")))
    asked = _by_similarity(
        rows["edges"].filter("from_question"),
        "source",
        "target",
        "question_similarity",
        "question_strength",
    )
    answered = dict(
        rows["edges"].filter(from_question=False).group_by("source").agg("target").rows()
    )
    truths = _truths(rows["paths"])
    return [
        {
            "speaker": speaker,
            **({"askedAfter": after} if after else {}),
            "question": marks.pieces(turn, "question", question),
            "answer": None if answer is None else marks.pieces(turn, "answer", answer),
            "questionEdges": asked[turn],
            "answerEdges": answered.get(turn, []),
            "truth": truths.get(turn),
            "relevant": [],
        }
        for turn, question, answer, speaker, after in rows["turns"]
        .select("turn", "question", "answer", "speaker", "asked_after")
        .iter_rows()
    ]


def _truths(paths: pl.DataFrame) -> dict[int, Record]:
    best = paths.group_by("turn").agg(
        paths=pl.col("path").head(STORED_TIES),
        ties=pl.len(),
        covered=pl.first("covered"),
        exact=pl.all("exact"),
    )
    return best.rows_by_key("turn", named=True, unique=True)


def _subnodes(rows: Mapping[str, pl.DataFrame]) -> list[Record]:
    """List the sub-nodes in the order of their numbers, which count from 0."""
    # A global graph keeps a link for every pair of turns, however unlike.
    links = rows["links"].join(
        rows["edges"],
        left_on=["source_turn", "target_turn"],
        right_on=["source", "target"],
        how="semi",
        maintain_order="left",
    )
    linked = _by_similarity(links, "source_subnode", "target_subnode", "similarity")
    idfs = dict(links.select("source_subnode", _rounded("idf")).unique().rows())
    subnodes = rows["subnodes"].select("turn", "role", "kind", "text").to_dicts()
    return [
        subnode | {"links": linked[number], "idf": idfs.get(number, 1)}
        for number, subnode in enumerate(subnodes)
    ]


def _by_similarity(
    rows: pl.DataFrame, source: str, target: str, *columns: str
) -> Mapping[int, list[tuple]]:
    """Group each source's targets by their values in `columns`, which many of them share."""
    groups = rows.group_by(source, *map(_rounded, columns), maintain_order=True).agg(target)
    found = defaultdict(list)
    for row in groups.iter_rows():
        found[row[0]].append(row[1:])
    return found


def _rounded(column: str) -> pl.Expr:
    return pl.col(column).cast(pl.Float64).round(2)


class Marks:
    """The marks of one dialogue, from its rows of three tables."""

    def __init__(self, tokens: _Rows, subnodes: _Rows, mentions: _Rows) -> None:
        self._tokens, self._subnodes = _by_utterance(tokens), _by_utterance(subnodes)
        self._mentions = _by_utterance(mentions)
        nouns = dict.fromkeys(map(_antecedent, mentions))
        self._nouns = {place: number for number, place in enumerate(nouns)}

    def pieces(self, turn: int, role: str, given: str) -> list[Piece]:
        """Give the pieces of an utterance, whose text is `given`."""
        pieces: list[Piece] = []
        done = 0
        for number, token in self._tokens[turn, role].items():
            marks, start = self._marks(turn, role, number), max(token["start"], done)
            if not marks or token["end"] <= start:
                continue
            gap, text, done = given[done:start], given[start : token["end"]], token["end"]
            last = pieces[-1] if pieces else None
            if isinstance(last, dict) and gap in ("", " ", "-") and _is_one_phrase(last, marks):
                last |= marks | {"text": last["text"] + gap + text}
            else:
                pieces += [gap, {"text": text} | marks]
        return [piece for piece in (*pieces, given[done:]) if piece]

    def _marks(self, turn: int, role: str, token: int) -> dict[str, Any]:
        marks: dict[str, Any] = {
            "subnode": _subnode_of(token, self._tokens[turn, role], self._subnodes[turn, role]),
            "noun": self._nouns.get((turn, role, token)),
        }
        if mention := self._mentions[turn, role].get(token):
            marks["pronoun"] = {
                "noun": self._nouns[_antecedent(mention)],
                "text": mention["antecedent_text"],
                "turn": mention["antecedent_turn"],
            }
        return {name: value for name, value in marks.items() if value is not None}


def _antecedent(mention: Mapping[str, Any]) -> tuple[int, str, int]:
    return mention["antecedent_turn"], mention["antecedent_role"], mention["antecedent_token"]


def _is_one_phrase(first: Mapping[str, Any], second: Mapping[str, Any]) -> bool:
    """Tell whether two neighbouring pieces can be one with no mark lost."""
    return first.keys() & second.keys() == {"subnode"} and first["subnode"] == second["subnode"]


def _by_utterance(rows: _Rows) -> Mapping[tuple[int, str], _ByToken]:
    utterances: dict[tuple[int, str], _ByToken] = defaultdict(dict)
    for row in rows:
        utterances[row["turn"], row["role"]][row["token"]] = row
    return utterances


def _subnode_of(token: int, tokens: _ByToken, subnodes: _ByToken) -> int | None:
    """Give the number of a token's sub-node. The table holds only the head of each phrase."""
    if (whole := subnodes.get(0)) and whole["kind"] == "utterance":
        return whole["subnode"]
    head, words = token, set()
    while head not in subnodes and tokens[head]["head"] != head:
        words.add(tokens[head]["text"])
        head = tokens[head]["head"]
    is_part = head in subnodes and words.issubset(subnodes[head]["text"].split())
    return subnodes[head]["subnode"] if is_part else None


def add_other_paths(
    records: Mapping[str, Record], tables: Mapping[str, pa.Table], settings: GraphSettings
) -> None:
    """Give each turn with a true path an `otherTruth`, by the rule that its tables don't use."""
    rule: Coverage = "count" if settings.is_weighted else "weighted"
    other = build_in_memory(tables, replace(settings, coverage=rule), ["paths"])["paths"]
    for name, paths in by_dialogue(other).items():
        for turn, truth in _truths(paths).items():
            records[name]["turns"][turn - 1]["otherTruth"] = truth


def add_relevant_turns(
    records: Mapping[str, Record], tables: Mapping[str, pa.Table], settings: GraphSettings
) -> None:
    """Fill in `relevant` for each turn of the records, from the tables that they describe.

    Tables of format 1 have no `relevance`, so it is built here.
    """
    if "relevance" not in tables:
        tables = build_in_memory(tables, settings, ["relevance"])
    ranked = by_dialogue(tables["relevance"])
    read = {name: pl.DataFrame(tables[name]) for name in STEPS["relevance"].reads}
    # The table holds each signal's part of a score, but not the words that raised it.
    kept = without_removed(read["turns"])
    names, side = kept["dialogue_id"].to_list(), kept.select(IS_SIDE).to_series().to_list()
    history, queries = index_dialogues(names, read_exchanges(**read), settings, side)
    asked = dict(zip(kept["dialogue_id", "turn"].rows(), queries, strict=True))
    rows = {key: n for n, key in enumerate(kept.remove(IS_SIDE)["dialogue_id", "turn"].rows())}
    for name in dict.fromkeys(names):
        turns = records[name]["turns"]
        for row in ranked[name].filter(pl.col("rank") <= SHOWN_TURNS).iter_rows(named=True):
            query, target = asked[name, row["source"]], rows[name, row["target"]]
            parts, updates = {signal: row[signal] for signal in SIGNALS}, -1
            if parts["links"] > 0 and query.stands_alone:
                ((updated, updating),) = search(Block(history, [query])).updates
                updates = updated if target == updating else -1
            why = reasons(history, query, target, parts, updates)
            turns[row["source"] - 1]["relevant"].append(
                {"turn": row["target"], "score": round(row["score"], 2), "reasons": why}
            )

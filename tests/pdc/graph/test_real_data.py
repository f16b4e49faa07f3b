"""The figures of docs/reference/results.md and docs/reference/pronouns.md that need no training."""

import json
import re

import pytest

from dialogcore.storage.tables import read_table
from pdc.evaluation.pronouns import evaluate_vispro
from pdc.graph.declarations import UP_TO_EDGES
from pdc.graph.settings import GraphSettings
from pdc.graph.statistics import graph_statistics
from tests.support import entry, run, tables_of

VALID = "valid_set4DSTC7-AVSD"


@pytest.fixture(scope="module")
def tables(avsd, tmp_path_factory):
    out = tmp_path_factory.mktemp("tables")
    run("turnpath", "graphs", avsd / f"{VALID}.json", "--out", out, "--resolver", "ranker")
    return out


def test_statistics_are_near_table_6(tables):
    statistics = graph_statistics(tables)[0][VALID]
    assert statistics["turns"] == 17_870
    assert statistics["subnodes_per_turn"] == pytest.approx(5.43, abs=0.05)
    assert statistics["no_path_share"] == pytest.approx(0.412, abs=0.006)
    assert statistics["edges"] == pytest.approx(54_611, rel=0.01)


def test_pronoun_accuracy(avsd, tables):
    def place(row):
        return row["dialogue_id"], row["turn"], row["role"], row["start"]

    heads = {
        place(row): row["antecedent_head"] for row in read_table(tables, "mentions").to_pylist()
    }
    labels = [json.loads(line) for line in (avsd / "pronouns_dev.jsonl").read_text().splitlines()]
    right = sum(heads.get(place(label)) in (label["heads"] or [None]) for label in labels)
    print(f"{right} of {len(labels)} pronouns are right")
    # The ranker is fitted to these labels, and gets 191. The rules get 185.
    assert right >= 188
    assert not set(heads.values()) & {"he", "she", "it", "they", "him", "her", "them", "his"}


def test_the_vispro_figures(avsd):
    path = avsd.parent / "labelled/vispro_test.jsonl"
    if not path.is_file():
        pytest.skip("TURNPATH_DATA has no VisPro file")
    systems = evaluate_vispro(path, GraphSettings(resolver="ranker"))["systems"]
    for name, accuracy, left_alone in (("ranker", 0.845, 0.871), ("rules", 0.685, 0.584)):
        expected = {"accuracy": accuracy, "left_alone": left_alone}
        assert systems[name]["scores"] == pytest.approx(expected, abs=0.01)


def as_typed(released):
    text = re.sub(r" ('[a-z]+|[.,?!])", r"\1", released).replace("'", "\u2019")
    text = re.sub(r"\b(i|tv|ok|dvd)\b", lambda match: match[0].upper(), text)
    return re.sub(r"(^|[.?!] )[a-z]", lambda match: match[0].upper(), text)


def test_typed_text_gives_the_same_edges(avsd):
    dialogues = json.loads((avsd / f"{VALID}.json").read_text())["dialogs"][:200]

    def edges(rewrite):
        entries = [
            entry(
                [(rewrite(t["question"]), rewrite(t["answer"])) for t in d["dialog"]], d["image_id"]
            )
            for d in dialogues
        ]
        options = {"settings": GraphSettings(resolver="ranker"), "steps": UP_TO_EDGES}
        shards = (tables_of(*entries[start : start + 50], **options) for start in range(0, 200, 50))
        rows = [row for shard in shards for row in shard["edges"].to_pylist()]
        return {(row["dialogue_id"], row["source"], row["target"]) for row in rows}

    released, typed = edges(str), edges(as_typed)
    print(f"{len(released & typed)} of {len(released | typed)} edges are shared")
    assert len(released & typed) / len(released | typed) >= 0.99

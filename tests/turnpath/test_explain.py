import json
import re
from html.parser import HTMLParser

import numpy as np
import pytest
from typer.testing import CliRunner

from dialogcore.errors import TurnpathError
from pdc.graph import steps as graph_steps
from stm.inference.explanation import matching_cubes
from tests.stm.support import NETWORKS, small_config, untrained, write_encoder
from tests.support import STORED, entry, write_dialogues
from turnpath import load_ranker
from turnpath.cli import app

MARKUP = '<script>alert(1)</script> "><img src=x> {{ 7 * 7 }} &amp;'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.parts = set(), [], []
        self.feed(path.read_text())
        self.text = " ".join("".join(self.parts).split())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes
        self.parts += [" "] * (tag in ("td", "th", "br") or ("class", "antecedent") in attributes)

    def handle_data(self, data):
        self.parts.append(data)

    def is_inert(self):
        fetching = {"src", "href"} & {name for name, _ in self.attributes}
        return not fetching and not {"script", "img", "link"} & self.tags


@pytest.fixture
def explain(tmp_path):
    def page(*arguments):
        out = tmp_path / "page.html"
        command = map(str, ("explain", *arguments, "--out", out))
        assert CliRunner().invoke(app, list(command), catch_exceptions=False).exit_code == 0
        return Page(out)

    return page


def test_page_from_tables_alone_shows_nothing_after_its_turn(explain):
    page = explain(STORED / "tables/avsd", "--dialogue", "007", "--dialogue", "b", "--turn", 3)
    assert "What does he man hold?" in page.text
    assert "True path 3 → 1 covers man" in page.text
    assert "none, as this turn's answer is not given" in page.text
    assert ("title", "entity: kitchen") in page.attributes
    assert "couch" not in page.text and "Predicted" not in page.text


def test_page_with_a_model_shows_its_path_and_answer(explain):
    page = explain(STORED / "tables/avsd", "--model", STORED / "models/pdc")
    assert "Predicted path 4 → 3 Model's answer he sits with the cup ." in page.text
    assert "4 2 0.83 couch ≈ sofa" in page.text


def test_a_model_builds_graphs_once_and_what_was_left_out_is_printed(tmp_path, monkeypatch):
    steps, run_step = [], graph_steps.run_step
    monkeypatch.setattr(
        graph_steps, "run_step", lambda step, *rest: steps.append(step) or run_step(step, *rest)
    )
    asked = [{"role": "user", "content": "Who is there?"}]
    (tmp_path / "d.jsonl").write_text(json.dumps({"messages": asked}) + "\n{broken\n")
    command = ["explain", tmp_path / "d.jsonl", "--model", STORED / "models/pdc"]
    command += ["--out", tmp_path / "page.html", "--skip-bad-records"]
    done = CliRunner().invoke(app, list(map(str, command)), catch_exceptions=False)
    assert steps.count("tokens") == 1
    assert re.search(r"1  .*bad", done.stdout)


def test_users_text_stays_text_in_graphs(explain, tmp_path):
    dialogue = entry([(MARKUP, MARKUP), (MARKUP, MARKUP)], MARKUP) | {"caption": MARKUP}
    page = explain(write_dialogues(tmp_path / "d.json", dialogue))
    assert page.is_inert()
    assert page.text.count(MARKUP) >= 7


def test_heat_maps_show_the_right_and_the_best_wrong_candidate(explain, tmp_path):
    texts = {"A": f"w7 {MARKUP}", "B": f"w5 w6 {MARKUP}", "C": MARKUP}
    example = {
        "example-id": 1,
        "messages-so-far": [{"speaker": MARKUP, "utterance": text} for text in ["w5 w4"] * 10],
        "options-for-next": [{"candidate-id": n, "utterance": t} for n, t in texts.items()],
    }
    (tmp_path / "e.json").write_text(json.dumps([example]))
    given = (tmp_path / "e.json", "--model", STORED / "models/stm")
    ranked = load_ranker(STORED / "models/stm").rank(["w5 w4"] * 10, list(texts.values()))
    best, second, last = ("ABC"[candidate.index] for candidate in ranked)
    assert f"Second candidate {second}, rank 2 of 3" in explain(*given).text
    (tmp_path / "a.tsv").write_text(f"1\t{last}\n")
    page = explain(*given, "--answers", tmp_path / "a.tsv")
    assert f"Right candidate {last}" in page.text and f"Best wrong candidate {best}" in page.text
    assert "doesn't read the grey turns" in page.text
    assert page.is_inert() and page.text.count(MARKUP) == 12


@pytest.mark.parametrize("network", ["gru", "pretrained"])
def test_the_strongest_cell_is_where_the_words_are_the_same(network, tmp_path):
    model = untrained(small_config(write_encoder(tmp_path), **NETWORKS[network]))
    cubes = matching_cubes(model, ["w1", "w2 w3 w39", "w4 w5"], ["w6 w7 w39"])
    # A pretrained encoder's texts start and end with markers, which match everywhere.
    first = int(network == "pretrained")
    words = cubes[0, first : first + 3, :, first : first + 3, 0]
    assert np.unravel_index(words.argmax(), words.shape) == (2, 1, 2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("tables/avsd --dialogue 7", "has no dialogue 7. Its ids are 007, b"),
        ("tables/avsd --turn 9", "no turn 9"),
        ("tables/avsd --split vaild", "Did you mean 'valid'"),
        ("tables/noesis", "Name it with --model"),
        ("tables/noesis --model models/stm --turn 1", "--turn is for graphs"),
        ("tables/avsd --model tables", "not a whole PDC model"),
        ("models", "has no Parquet files"),
    ],
)
def test_mistakes(explain, monkeypatch, arguments, message):
    monkeypatch.chdir(STORED)
    with pytest.raises(TurnpathError, match=message):
        explain(*arguments.split())

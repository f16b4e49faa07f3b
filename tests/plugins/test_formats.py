"""A plug-in's reader and kind of corpus."""

from collections import Counter

import pyarrow as pa
import pytest
from ruamel.yaml import YAML

import turnpath
from dialogcore.errors import TurnpathError
from dialogcore.readers.dialogue_files import read_dialogue_file
from dialogcore.storage.tables import read_table
from dialogcore.transcripts import Transcript, Turn, to_shards
from tests.support import ROOT, write_chats
from turnpath.flows.corpora import corpus_kind, read_split
from turnpath.flows.runtime.job import Job
from turnpath.flows.stages.corpus import read
from turnpath.flows.workspace.params_file import parse_params
from turnpath.flows.workspace.pipeline import render_pipeline


def test_a_reader_takes_its_own_files_and_leaves_the_others(example, tmp_path):
    chats = write_chats(tmp_path / "chats.jsonl", range(2))
    before = read_dialogue_file(chats, Counter())
    example("own_formats")
    (tmp_path / "a.play").write_text("Ana: Who is there?\nBen: It is I: Ben.\n\nAna: Good night.\n")
    first, second = read_dialogue_file(tmp_path / "a.play", Counter())
    said = [(turn.speaker, turn.question) for turn in first.turns]
    assert said == [("Ana", "Who is there?"), ("Ben", "It is I: Ben.")] and second.id == "2"
    assert read_dialogue_file(chats, Counter()) == before


def test_a_reader_may_take_a_folder(tmp_path):
    (tmp_path / "one.txt").write_text("Hello there.")

    @turnpath.register.reader("folder")
    def folder(path):
        return [{"id": f.stem, "messages": [f.read_text()]} for f in path.glob("*.txt")]

    assert [one.id for one in read_dialogue_file(tmp_path, Counter())] == ["one"]


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"messages": ["Hi."]}, "gave dict, but must yield records"),
        (7, "gave int"),
        ([7], "wrong records for .*: record 1"),
        ([{"colour": "red"}], "wrong records"),
        ([{"id": 1, "messages": ["Hi."]}] * 2, "record 2: dialogue 1 already stands"),
    ],
)
def test_a_readers_wrong_records_are_refused_with_its_name(given, cause, tmp_path):
    turnpath.register.reader("mine")(lambda path: given)
    with pytest.raises(TurnpathError, match=f"reader 'mine' .*{cause}"):
        read_dialogue_file(tmp_path, Counter())


def test_a_kind_of_corpus_has_its_own_keys_and_every_stage(tmp_path, monkeypatch):
    (tmp_path / "help.txt").write_text("Is it open?|Until six.\nWhere is it?|Upstairs.\n")
    content = YAML().load(ROOT / "params.yaml")
    content["plugins"] = [str(ROOT / "examples/own_formats.py")]
    content["help"] = {"kind": "faq", "files": {"all": "help.txt"}, "separator": "|"}
    content["help"] |= {"train": "all", "valid": None, "tests": []}
    params = parse_params(content)
    stages = YAML(typ="safe").load(render_pipeline(params))["stages"]
    assert {"train-pdc-help", "candidates-help", "score-ranking-help"} < stages.keys()
    assert stages["read-help"]["do"]["params"] == ["help.separator"]
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(read, "report_counts", lambda *counts: None)
    read.run(Job("read", "help", "all", params))
    assert read_table("inputs/help/all", "turns")["answer"].to_pylist() == [
        "Until six.",
        "Upstairs.",
    ]


def shards(*ids, split="all"):
    return list(to_shards([Transcript(name, [Turn("Hi."), Turn("Bye.")]) for name in ids], split))


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (None, "gave no dialogues"),
        ([Transcript("a")], "must be a dict of the Arrow tables"),
        ([shards("a")[0] | {"turns": pa.table({"turn": [1]})}], "lacks the columns split"),
        ([shards("a")[0] | {"turns": shards("a")[0]["turns"][1:]}], "numbered from 1"),
        (list(to_shards([Transcript("a", [Turn("Why?", is_side=True)])], "all")), "must end their"),
        (shards("a", split="other"), "in this split"),
        (shards("a", "a"), "more than one row"),
        (shards("a") * 2, "'a' stands twice"),
    ],
)
def test_a_kinds_wrong_shards_are_refused_with_its_name(example, given, cause, monkeypatch):
    faq = example("own_formats").Faq
    monkeypatch.setattr(faq, "read", lambda *_: given)
    with pytest.raises(TurnpathError, match=f"kind of corpus 'faq' .*{cause}"):
        list(read_split(faq.model_construct(), "faq", "all", Counter()))


@pytest.mark.parametrize("feeds", [(), ("other",), "pdc"])
def test_a_kind_must_say_what_it_feeds(example, feeds, monkeypatch):
    monkeypatch.setattr(example("own_formats").Faq, "feeds", feeds)
    with pytest.raises(TurnpathError, match=r"'faq' .* must list in `feeds`"):
        corpus_kind("faq")

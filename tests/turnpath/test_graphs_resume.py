import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

import pdc
import turnpath
from dialogcore.readers.options import ReadOptions
from dialogcore.storage.tables import read_table
from tests.interruptions import RENAMES, left_by_kills, visible
from tests.support import RULES, entry, run, write_dialogues
from turnpath.api import graphs

KEPT = "shards_kept_from_an_interrupted_run"
TURNS = [("Is a man in the video?", "Yes."), ("Is the man tall?", "A tall man.")]


class Job:
    """Two files of one shard each, built in this process."""

    def __init__(self, folder, monkeypatch):
        self.folder, self.built, self.stop_at = folder, [], None
        self.files = [write_dialogues(folder / f"{n}.json", entry(TURNS)) for n in "ab"]
        build = graphs.build_shard

        def watched(step, shard, *arguments):
            if (step, shard) == self.stop_at:
                raise KeyboardInterrupt
            self.built += [shard] if step == "tokens" else []
            return build(step, shard, *arguments)

        monkeypatch.setattr(graphs, "build_shard", watched)
        monkeypatch.setattr(graphs, "worker_pool", ThreadPoolExecutor)
        monkeypatch.setattr(graphs, "import_spacy_without_torch", lambda: None)

    def run(self, out, settings=RULES):
        self.built = []
        return graphs.write_graphs(self.files, self.folder / out, settings, 1, ReadOptions())

    def contents(self, out):
        files = filter(lambda path: path.is_file(), (self.folder / out).rglob("*"))
        return {path.relative_to(self.folder / out): path.read_bytes() for path in files}


@pytest.fixture
def interrupted(tmp_path, monkeypatch):
    job = Job(tmp_path, monkeypatch)
    job.stop_at = ("links", "part-b-00000")
    with pytest.raises(KeyboardInterrupt):
        job.run("out")
    job.stop_at = None
    return job


def test_an_interrupted_run_goes_on_to_the_same_files_and_counts(interrupted):
    resumed = interrupted.run("out")
    assert (interrupted.built, resumed.pop(KEPT)) == (["part-b-00000"], 1)
    assert +resumed == +interrupted.run("whole")
    assert interrupted.contents("out") == interrupted.contents("whole")


@pytest.mark.parametrize("change", ["setting", "file", "code"])
def test_another_job_starts_afresh_and_clears_the_old_work(interrupted, change, monkeypatch):
    if change == "file":
        write_dialogues(interrupted.files[0], entry(TURNS[:1]))
    if change == "code":
        (code := interrupted.folder / "code").mkdir()
        (code / "new.py").touch()
        monkeypatch.setattr(pdc, "__path__", [*pdc.__path__, str(code)])
    counts = interrupted.run("out", replace(RULES, threshold=0.9) if change == "setting" else RULES)
    assert (len(interrupted.built), counts[KEPT]) == (2, 0)
    assert not list((interrupted.folder / "out").glob(".unfinished*"))


def test_a_kill_at_any_step_leaves_whole_tables_and_loses_no_finished_shard(tmp_path, monkeypatch):
    job, out = Job(tmp_path, monkeypatch), tmp_path / "out"
    job.run("out")
    (out / "notes.txt").write_text("mine")
    old = visible(out)
    job.files = [write_dialogues(tmp_path / "c.json", entry(TURNS[::-1]))]
    left = left_by_kills(lambda: job.run("out"), out, tmp_path / "kills", RENAMES)
    new = visible(out)
    assert old.items() & new.items() == {("notes.txt", b"mine")}
    assert all(visible(folder) in (old, new) for folder in left)
    first = next(n for n, folder in enumerate(left) if any(folder.glob(".unf*/done/*.json")))
    assert (visible(left[first]), visible(left[-1])) == (old, new)
    for folder in left[first:]:
        assert turnpath.open_tables(folder).splits in (["a", "b"], ["c"])
        assert (job.run(folder)[KEPT], job.built) == (1, [])
        assert job.contents(folder) == job.contents("out")


def test_opened_tables_never_mix_two_runs(tmp_path, monkeypatch):
    job = Job(tmp_path, monkeypatch)
    job.run("out")
    tables = turnpath.open_tables(tmp_path / "out")
    assert len(tables.table("edges")) == 2
    job.run("out", replace(RULES, stop_words=("man",)))
    with pytest.raises(turnpath.TurnpathError, match="was rebuilt after"):
        tables.table("paths")


def test_notices_count_the_kept_shards_too(tmp_path, monkeypatch, caplog):
    job = Job(tmp_path, monkeypatch)
    write_dialogues(job.files[0], entry([("Где моя сумка?", "Под стулом.")]))
    job.stop_at = ("links", "part-b-00000")
    with pytest.raises(KeyboardInterrupt):
        job.run("out")
    job.stop_at = None
    assert job.run("out")["dialogues_not_in_english"] == 1
    assert "in English: 1." in caplog.text


def test_errors_name_flags_and_not_the_keys_of_a_workspace(tmp_path, monkeypatch):
    with pytest.raises(turnpath.TurnpathError, match=r"^--vectors: graph\.txt is no file"):
        Job(tmp_path, monkeypatch).run("out", replace(RULES, vectors="graph.txt"))


def test_a_failure_before_the_first_finished_shard_leaves_no_work(tmp_path, monkeypatch):
    job = Job(tmp_path, monkeypatch)
    job.files, job.stop_at = job.files[:1], ("links", "part-a-00000")
    with pytest.raises(KeyboardInterrupt):
        job.run("out")
    assert job.built and not list((tmp_path / "out").glob(".unfinished*"))


def test_each_file_has_its_corpus_stop_words_unless_some_are_given(tmp_path, monkeypatch):
    job = Job(tmp_path, monkeypatch)
    job.files[1] = tmp_path / "b.csv"
    job.files[1].write_text(f"id,question,answer\n1,{TURNS[0][0]},Yes.")
    for stop_words, with_video in [(None, ["b"]), (("man",), ["a", "b"])]:
        job.run("out", replace(RULES, stop_words=stop_words))
        rows = read_table(tmp_path / "out", "subnodes").to_pylist()
        assert [row["split"] for row in rows if row["lemma"] == "video"] == with_video


def test_only_avsd_files_keep_the_papers_coverage_unless_it_is_given(tmp_path, monkeypatch):
    job = Job(tmp_path, monkeypatch)
    job.files[1] = tmp_path / "b.csv"
    job.files[1].write_text(f"id,question,answer\n1,{TURNS[0][0]},Yes.")
    for coverage, weighted in [(None, {"b"}), ("count", set()), ("weighted", {"a", "b"})]:
        job.run("out", replace(RULES, coverage=coverage))
        rows = read_table(tmp_path / "out", "paths").to_pylist()
        assert {row["split"] for row in rows if row["score"] is not None} == weighted


def test_a_worker_loads_spacy_without_torch():
    code = (
        "import sys; from turnpath.api.graphs import import_spacy_without_torch as load; "
        "load(); print(*sys.modules)"
    )
    assert {"spacy", "torch"} & set(run(sys.executable, "-c", code).stdout.split()) == {"spacy"}

import sys

import pytest

import turnpath
from tests.support import entry, run, write_dialogues


@pytest.mark.parametrize("module", ["turnpath.cli", "dialogcore.tables"])
def test_light_modules_load_no_heavy_package(module):
    loaded = run(sys.executable, "-c", f"import sys, {module}; print(*sys.modules)").stdout.split()
    assert not {"torch", "spacy", "gensim", "prefect", "dvc", "polars", "flows"} & set(loaded)


def test_graphs_reads_a_file_without_captions(tmp_path):
    turns = [("Is the man there?", "He's on a sofa."), ("Does he move?", "__UNDISCLOSED__")]
    file = write_dialogues(tmp_path / "my [test].json", entry(turns))
    run("turnpath", "graphs", file, "--out", tmp_path / "out")
    (edge,) = turnpath.read_table(tmp_path / "out", "edges").to_pylist()
    assert (edge["split"], edge["source"], edge["target"]) == ("my [test]", 2, 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("graphs good.json bad.json --out out", "bad.json: line 1, column 14"),
        ("graphs good.json good.json --out out", "both be the split 'good'"),
        ("graphs good.json --out out --threshold 2", "--threshold is 2.0"),
        ("graphs good.json --out out --spacy-model nope", "'nope' is neither"),
        ("graphs good.json --out mine", "notes.txt: is no table"),
        ("graphs good.json --out good.json", "good.json"),
        ("answer mine good.json --out r.json", "not a whole PDC model"),
        ("answer mine good.json --out good.json", "the input itself"),
        ("run", "turnpath init"),
    ],
)
def test_mistakes_get_one_message_and_change_no_file(tmp_path, arguments, message):
    write_dialogues(tmp_path / "good.json", entry([("who ?", "a man")]))
    (tmp_path / "bad.json").write_text('{"dialogs": [')
    (tmp_path / "mine/turns").mkdir(parents=True)
    (tmp_path / "mine/turns/notes.txt").write_text("keep")

    def files():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    before = files()
    (line,) = run("turnpath", *arguments.split(), cwd=tmp_path, fails=True).stderr.splitlines()
    assert message in line
    assert files() == before

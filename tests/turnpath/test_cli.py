import shutil
import sys
import tomllib
from dataclasses import dataclass
from typing import Literal

import pytest
import typer
from filelock import FileLock
from typer.testing import CliRunner

import turnpath
from tests.support import ROOT, STORED, entry, run, write_dialogues
from turnpath.cli.options import with_settings_flags

HEAVY = {"torch", "spacy", "gensim", "prefect", "dvc", "polars", "av", "turnpath.flows"}


@pytest.mark.parametrize("module", ["turnpath.cli.commands", "dialogcore.storage.tables"])
def test_light_modules_load_no_heavy_package(module):
    loaded = run(sys.executable, "-c", f"import sys, {module}; print(*sys.modules)").stdout.split()
    assert not HEAVY & set(loaded)


def test_version_is_the_projects_and_loads_no_heavy_package():
    done = run("turnpath", "--version", PYTHONPROFILEIMPORTTIME="1")
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert done.stdout == f"turnpath {project['version']}\n"
    loaded = {line.split()[-1] for line in done.stderr.splitlines()}
    assert "typer" in loaded and not HEAVY & loaded


@dataclass
class Settings:
    least_size: float = 0.5
    """The help.

    More for the source's readers.
    """
    kind: Literal["a", "b"] = "a"
    words: tuple[str, ...] | None = None
    strict: bool = False


def test_flags_follow_from_the_fields_of_settings():
    app, given = typer.Typer(), []

    @app.command()
    @with_settings_flags
    def command(name: str, settings: Settings) -> None:
        given.append((name, settings))

    for flags in ([], ["--least-size", "2", "--kind", "B", "--words", "x, y,", "--strict"]):
        assert CliRunner().invoke(app, ["one", *flags]).exit_code == 0
    assert given == [("one", Settings()), ("one", Settings(2.0, "b", ("x", "y"), True))]
    helps = {flag.name: flag.help for flag in typer.main.get_command(app).params}
    assert helps["least_size"] == "The help."


def test_graphs_replaces_its_own_tables_but_not_while_another_run_writes_them(tmp_path):
    file = tmp_path / "my [test].csv"
    file.write_text("id;question;answer;my_note\n1;Is the man there?;On a sofa.\n1;Does he move?")
    shutil.copytree(STORED / "tables/avsd", tmp_path / "out")
    command = ("turnpath", "graphs", file, "--out", tmp_path / "out")
    with FileLock(tmp_path / "out/.turnpath.lock"):
        assert "is writing there" in run(*command, fails=True).stderr
    assert "columns kept in turns: my_note" in run(*command).stdout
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
        ("graphs good.json --out .", "README.md: holds text that Turnpath didn't write"),
        ("graphs done/turns/part-valid-00000.parquet --out done", "is an input"),
        ("graphs good.json --out ranked", "belongs to NOESIS tables"),
        ("explain done --out done/README.md", "is part of done"),
        ("answer mine good.json --out r.json", "not a whole PDC model"),
        ("answer mine good.json --out good.json", "the input itself"),
        ("features mine --out out", "mine: has no video file"),
        ("features good.json --out out --picture-rate 0", "--picture-rate is 0.0"),
        ("chat mine --video nowhere.mp4", "--video nowhere.mp4: is no file"),
        ("run", "turnpath init"),
    ],
)
def test_mistakes_get_one_message_and_change_no_file(tmp_path, arguments, message):
    write_dialogues(tmp_path / "good.json", entry([("who ?", "a man")]))
    (tmp_path / "bad.json").write_text('{"dialogs": [')
    (tmp_path / "README.md").write_text("mine")
    for name, corpus in {"done": "avsd", "ranked": "noesis"}.items():
        shutil.copytree(STORED / "tables" / corpus, tmp_path / name)
    (tmp_path / "mine/turns").mkdir(parents=True)
    (tmp_path / "mine/turns/notes.txt").write_text("keep")

    def files():
        return {path: path.read_bytes() for path in tmp_path.rglob("[!.]*") if path.is_file()}

    before = files()
    (line,) = run("turnpath", *arguments.split(), cwd=tmp_path, fails=True).stderr.splitlines()
    assert message in line
    assert files() == before

"""A user's rows, as far as the runs that they become."""

from pathlib import Path

import pytest

from dialogcore.errors import TurnpathError
from tests.workspaces import edit
from turnpath.flows.experiments.engine import make_request, plan_runs, shown_rows

pytestmark = pytest.mark.usefixtures("unbuilt")


def planned(text, *rows, name="mine.yaml", encoding="utf-8", **flags):
    Path(name).write_text(text, encoding=encoding)
    request = make_request(name, **flags)
    return request, {run.name: run.changes for run in plan_runs(request, shown_rows(request, rows))}


def test_keys_may_be_dotted_or_nested_and_rows_override_the_shared_ones():
    text = """
    params: {pdc.training.epochs: 2, pdc.model.captions: none}
    rows:
      plain:
      32: &small {pdc: {model.width: 32}, title: "Width 32, café"}
      longer:
        <<: *small
        pdc:
          training: {epochs: 3, learning_rate: 1e-5}
    """
    request, runs = planned(text, name="My Rows.YML", encoding="utf-8-sig")
    plain = {"pdc.training.epochs": 2, "pdc.model.captions": "none"}
    assert runs == {
        "plain": plain,
        "32": plain | {"pdc.model.width": 32},
        "longer": plain | {"pdc.training.epochs": 3, "pdc.training.learning_rate": 1e-5},
    }
    table = request.table
    assert (request.name, table.measures, table.against) == ("my-rows", "answers", "plain")
    assert [row.title for row in table.rows.values()][:2] == ["plain", "Width 32, café"]


def test_rows_join_a_built_in_table_and_may_be_an_ensemble():
    text = "extends: stm-1\nagainst: dme\nrows:\n  wide: {stm.model.hidden: 99}\n"
    _, runs = planned(text + "  both: {members: [wide, dual_lstm]}", "both")
    assert list(runs) == ["dual_lstm", "dme", "wide", "both"]
    assert runs["wide"]["stm.model.hidden"] == 99
    assert planned("rows: {a: {stm.model.hidden: 9}}")[0].table.measures == "rankings"


def test_a_row_sets_keys_that_the_workspace_leaves_out():
    edit(Path("params.yaml"), r".*max_history_words.*\n", "")
    assert "max_history_words" not in Path("params.yaml").read_text()
    text = "rows:\n  a:\n  b:\n    pdc.model.max_history_words: {}"
    _, runs = planned(text.format(50))
    assert runs == {"a": {}, "b": {"pdc.model.max_history_words": 50}}
    with pytest.raises(TurnpathError, match=r"mine.yaml: line 4: pdc.model.max_history_words"):
        planned(text.format(0))


def test_a_row_names_a_folder_that_git_does_not_track(unbuilt):
    text = "rows:\n  a:\n  tuned: {pdc.training.start_from: earlier}"
    with pytest.raises(TurnpathError, match=r"Row tuned: pdc.training.start_from: earlier is not"):
        planned(text)
    Path("earlier").mkdir()
    assert planned(text)[1]["tuned"] == {"pdc.training.start_from": str(unbuilt / "earlier")}


ROWS = "rows:\n  first:\n  second:\n    "


@pytest.mark.parametrize(
    "text, message",
    [
        (ROWS + "pdc.model.widht: 8", "line 4: pdc.model.widht: unknown .* 'pdc.model.width'"),
        (ROWS + "pdc:\n      model:\n        epochs: 8", "line 6: .* 'pdc.training.epochs'"),
        (ROWS + "width: 8", "line 4: width: .* 'pdc.model.width'"),
        (ROWS + "titel: B", "line 4: titel: .* 'title'"),
        (ROWS + "pdc.model.width: wide", "line 4: pdc.model.width: .*integer.*'wide'"),
        (ROWS + "pdc.model.width: true", "line 4: pdc.model.width: "),
        (ROWS + "pdc.model.dropout: 2", "line 4: pdc.model.dropout: .*from 0 to 0.9"),
        (ROWS + "pdc.model.paths: lerned", "line 4: pdc.model.paths: .*'learned'"),
        (ROWS + "pdc.model.heads: 7", r"line 3: pdc.model.width: .*multiple of heads \(7\)"),
        (ROWS + "pdc.model.width=8", "line 3: second: must hold lines of `key: value`"),
        (ROWS + "pdc.model.heads: 2\n    pdc: {model.heads: 2}", "line 5: .*also set in line 4"),
        (ROWS + "avsd.tests: []", "line 4: avsd.tests: all rows have the same data"),
        (ROWS + "pdc.training.held_out_share: 0.5", "line 4: .*under `params`"),
        (ROWS + "title: [a]", "line 4: title: must be text"),
        (ROWS + "members: [first, frist]", "line 4: members: can't be 'frist'.* 'first'"),
        (ROWS + "members: [first, first]", "line 4: members: must list two or more"),
        (ROWS + "\n  third: {members: [first, second]}", "measures: must be rankings"),
        (ROWS + "title: A\n  second:", "not valid YAML: .*duplicate key"),
        ("rows:\n  my row:", "line 2: my row: a name is .* `title`"),
        ("rows:\n  ../up:", "line 2: ../up: a name is"),
        ("rows:\n  - a", "line 1: rows: must hold"),
        ("# nothing", "rows: must have from 1 to 200"),
        ("\nrow:\n  a:", "line 2: row: unknown key. Did you mean 'rows'"),
        ("extends: pdc5", "line 1: extends: can't be 'pdc5'. Did you mean 'pdc-5'"),
        ("extends: pdc-5\nrows: {Beam: }", "line 2: Beam: the table has a row of this name"),
        ("extends: pdc-5\nparams:\n  pdc.model.heads: 0", "line 3: pdc.model.heads: "),
        ("extends: pdc-5\nmeasures: graphs", "line 2: measures: must be answers"),
        (ROWS + "\nagainst: frist", "line 5: against: .* 'first'"),
    ],
)
def test_a_mistake_is_refused_with_its_line(text, message):
    with pytest.raises(TurnpathError, match=f"^mine.yaml: .*{message}"):
        planned(text)


@pytest.mark.parametrize("name", ["avsd.yaml", "PDC.yaml", "pdc-4.yaml", "--.yaml"])
def test_a_file_whose_results_would_replace_others_is_refused(name):
    with pytest.raises(TurnpathError, match="Rename the file"):
        planned(ROWS, name=name)

import sys

import pytest

import turnpath
from dialogcore.storage.schemas import GRAPH_TABLES
from dialogcore.storage.tables import shard_name, write_shard
from tests.support import RULES, STORED, STORED_DIALOGUE, run


def test_every_public_name_loads_and_none_imports_flows():
    code = "import sys; from turnpath import *; print(*sys.modules)"
    assert not {"flows", "prefect", "dvc"} & set(run(sys.executable, "-c", code).stdout.split())


def test_stored_graphs_load_no_heavy_package():
    code = "import sys, turnpath; turnpath.open_tables('.').graph('007'); print(*sys.modules)"
    loaded = run(sys.executable, "-c", code, cwd=STORED / "tables/avsd").stdout.split()
    assert not {"torch", "spacy", "gensim", "polars"} & set(loaded)


def test_graph_at_a_turn_is_that_of_the_dialogue_cut_off_before_its_answer():
    turns = [
        ("Is there a couch?", "Yes, and a dog."),
        ("Is there a sofa?", "The couch is red."),
        ("Any music?", "The dog is under a lamp."),
        ("Is the lamp on?", "No."),
    ]
    cut = {str(t): [*turns[: t - 1], (turns[t - 1][0], None)] for t in range(1, 5)}
    tables = turnpath.build_graphs({"whole": turns, **cut}, RULES)
    for turn in range(1, 5):
        whole, so_far = tables.graph("whole", turn), tables.graph(str(turn))
        assert (whole.edges, whole.answers) == (so_far.edges, so_far.answers)
        assert (whole.paths[0][0], so_far.paths) == (turn, [])
    assert tables.graph("whole", 2).edges == [(2, 1, 0.8256)]
    assert tables.graph("whole", 4).edges == [(2, 1, 1.0), (3, 1, 1.0), (4, 3, 1.0)]
    assert tables.dialogue_ids() == ["whole", "1", "2", "3", "4"]


def test_side_questions_are_given_as_texts_pairs_or_records():
    asked = ["Who sits?", ("Is there a couch?", "Yes."), {"question": "Why?", "topic": "cause"}]
    dialogue = {"messages": STORED_DIALOGUE[:2], "questions": asked}
    tables = turnpath.build_graphs({"a": dialogue}, RULES)
    rows = [(r["asked_after"], r["answer"], r["topic"]) for r in tables.rows("turns", "a")[2:]]
    assert rows == [(2, None, None), (2, "Yes.", None), (2, None, "cause")]
    assert tables.graph("a").turns == [1, 2, 5]
    with pytest.raises(turnpath.TurnpathError, match="has side questions"):
        turnpath.Conversation().extend(dialogue)


def test_an_id_in_two_splits_needs_its_split(tmp_path):
    built = turnpath.build_graphs({"007": STORED_DIALOGUE}, RULES)
    for split in ("one", "two"):
        for name in GRAPH_TABLES:
            write_shard(tmp_path, name, shard_name(split, 0), built.table(name), {})
    tables = turnpath.open_tables(tmp_path)
    assert tables.graph("007", split="two") == built.graph("007")
    for arguments, message in [
        (("007",), "splits one and two"),
        ((7, 1, "one"), "no dialogue 7. The ids are '007'"),
        (("007", 0, "one"), "no turn 0"),
        (("007", 5, "one"), "from 1 to 4"),
        (("007", 1, "too"), "Did you mean 'two'"),
    ]:
        with pytest.raises(turnpath.TurnpathError, match=message):
            tables.graph(*arguments)


@pytest.mark.parametrize(
    ("dialogues", "message"),
    [
        ([[("q", "a")]], "no mapping from ids"),
        ({"a": ["hi"]}, "'hi' is no turn"),
        ({"a": []}, "at least 1 item"),
        ({"a": [{"role": "user"}]}, "'content' is missing"),
        ({"a": {"messages": [("q", "a")], "question": ["Why?"]}}, "only the lists `messages`"),
        ({"a": {"messages": [("q", "a")], "questions": "Why?"}}, "only the lists `messages`"),
        ({"a": {"messages": [("q", "a")], "questions": [3]}}, r"questions\[0\].*3 is no question"),
        ({"a": {"messages": [("q", "a")], "questions": [" "]}}, "has no question"),
    ],
)
def test_dialogues_of_another_shape_are_refused(dialogues, message):
    with pytest.raises(turnpath.TurnpathError, match=message):
        turnpath.build_graphs(dialogues)


def test_an_unknown_choice_of_setting_is_refused():
    with pytest.raises(ValueError, match="one of ranker, rules, neural"):
        turnpath.GraphSettings(resolver="nueral")


def test_every_side_question_is_answered():
    answerer, (*messages, (last, _)) = (
        turnpath.load_answerer(STORED / "models/pdc"),
        STORED_DIALOGUE,
    )
    asked = {"both": ["Who is there?", last], "first": ["Who is there?"], "second": [last]}
    dialogues = {name: {"messages": messages, "questions": own} for name, own in asked.items()}
    found = answerer.answer(dialogues | {"plain": STORED_DIALOGUE})
    both = found["both"].side_answers
    assert [one.text for one in both] == [found["first"].text, found["second"].text]
    assert [one.path[0] for one in both] == [4, 5] and found["both"].path == both[1].path
    assert (len(found["first"].side_answers), found["plain"].side_answers) == (1, [])


def test_the_last_question_is_answered_though_the_assistant_went_on():
    said = [text for turn in STORED_DIALOGUE for text in turn]
    messages = [{"role": ("user", "assistant")[n % 2], "content": t} for n, t in enumerate(said)]
    more = [*messages, {"role": "assistant", "content": "Anything else?"}]
    answers = turnpath.load_answerer(STORED / "models/pdc").answer({"a": messages, "b": more})
    assert answers["a"] == answers["b"]
    assert answers["b"].path[0] == 4

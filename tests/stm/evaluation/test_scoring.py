import pytest

from dialogcore.errors import TurnpathError
from stm.evaluation.submissions import read_answers, score_submission
from tests.noesis_files import example, write_json

CLEAN = '1\tA\tsay "hi\n2\tB,C\tone, two; three\n3\tNONE\t\n'


def ranking(number, names, confidences=None):
    confidences = confidences or range(len(names), 0, -1)
    entries = [
        {"candidate-id": n, "confidence": c} for n, c in zip(names, confidences, strict=True)
    ]
    return {"example-id": number, "candidate-ranking": entries}


def score(tmp_path, answers, *rankings, **options):
    (tmp_path / "a.tsv").write_text(answers)
    return score_submission(
        write_json(tmp_path / "s.json", rankings), tmp_path / "a.tsv", **options
    )


def test_scores_of_one_several_and_no_right_answer(tmp_path):
    last = ranking(3, [*"ABCDEFGHIJK", "none"])
    scores = score(tmp_path, CLEAN, last, ranking("1", "ABC"), ranking(2, "BCAD", [0, 2, 3, 1]))
    assert scores == pytest.approx(
        {
            "R@1": 1 / 3,
            "R@2": 2 / 3,
            "R@5": 2 / 3,
            "R@10": 2 / 3,
            "R@50": 1,
            "MRR": (1 + 1 / 2 + 1 / 12) / 3,
            "MAP": (1 + (1 / 2 + 2 / 4) / 2 + 1 / 12) / 3,
        }
    )


def test_recall_at_k_counts_the_examples_whose_answer_is_among_the_first_k(tmp_path):
    answers = "".join(f"{n}\t{name}\n" for n, name in enumerate("ABCEF"))
    scores = score(tmp_path, answers, *(ranking(n, "ABCDEFG") for n in range(5)))
    assert [scores[f"R@{k}"] for k in (1, 2, 5, 10)] == [0.2, 0.4, 0.8, 1]


@pytest.mark.parametrize("right", [0, 50, 99])
def test_a_constant_scorer_earns_nothing(tmp_path, right):
    scores = score(tmp_path, f"1\t{right}\n", ranking(1, range(100), [0.5] * 100))
    assert scores == {"R@1": 0, "R@2": 0, "R@5": 0, "R@10": 0, "R@50": 0, "MRR": 0.01, "MAP": 0.01}


def test_a_partial_ranking_misses_what_it_leaves_out(tmp_path):
    scores = score(tmp_path, "1\tA,Z\n2\tZ\n", ranking(1, "AB"), ranking(2, "AB"), partial=True)
    assert (scores["R@50"], scores["MRR"], scores["MAP"]) == (0.5, 0.5, 0.25)


@pytest.mark.parametrize(
    ("rankings", "message"),
    [
        ([(1, "AB")], r"s.json: leaves out 1 of the 2 examples of .*a.tsv: 2\."),
        ([(1, "AB"), (2, "AB"), (7, "AB")], r"a.tsv: has no answer for 1 examples .*: 7\."),
        ([(1, "AB"), (1, "AB")], r"\[1\] \(example 1\): this example id already stands at \[0\]"),
        ([(1, "AB"), (2, "AC")], r"line 2: the right answer B of example 2 is not among"),
        ([(1, "ABA")], r"example 1\): candidate A is ranked twice"),
        ([(1, "AB", [1, "high"])], r"candidate-ranking\[1\].confidence \(example 1\)"),
    ],
)
def test_faults_in_a_submission(tmp_path, rankings, message):
    with pytest.raises(TurnpathError, match=message):
        score(tmp_path, "1\tA\n2\tB\n", *(ranking(*parts) for parts in rankings))


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "Test answers\n\nExample-ID\tCandidates\tText\n" + CLEAN.replace("\n", "\n\t\t\n"),
        '1,A,"say ""hi"\n2,"B,C","one, two; three"\n3,none,\n',
        "1;A\n2;B, C\n3;None",
        "text\tcandidate ids\texample id\nid\tA\t1\n\tB,C\t2\n\tNONE\t3",
        ',id,answers,text\n0,1,A,"two\nlines"\n1,2,"B,C",\n2,3,NONE,\n',
    ],
)
def test_answers_as_users_save_them(tmp_path, saved):
    (tmp_path / "a.tsv").write_bytes(saved.encode())
    answers = {name: answer.ids for name, answer in read_answers(tmp_path / "a.tsv").items()}
    assert answers == {"1": ["A"], "2": ["B", "C"], "3": ["NONE"]}


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        (b"", "has no answers"),
        (b"1\tA\n1\tB\n", "line 2: example 1 already stands at .*line 1"),
        (b"1\tA\n2\t\ttext\n", "line 2: has no example id and candidate id"),
        (b"1\tA,NONE\n", "line 1: example 1 has NONE and an answer"),
        (b"1,A,B,text\n", "line 1: commas separate both"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
    ],
)
def test_faults_in_answers(tmp_path, saved, message):
    (tmp_path / "a.tsv").write_bytes(saved)
    with pytest.raises(TurnpathError, match=f"a.tsv: .*{message}"):
        read_answers(tmp_path / "a.tsv")


def test_answers_may_come_from_an_example_file(tmp_path):
    none = example(2) | {"options-for-correct-answers": []}
    answers = read_answers(write_json(tmp_path / "dev.json", [example(1, right=1), none]))
    assert [answer.ids for answer in answers.values()] == [["C1"], ["NONE"]]

import gzip
import json

import pytest

from dialogcore.errors import TurnpathError
from dialogcore.readers import noesis
from dialogcore.readers.noesis import read_examples
from tests.noesis_files import example, write_json

POOL = {"A1": "try du, then df", "007": '"open quote', "B2": 'say "où"; ok'}
PLAIN = "".join(f"{name}\t{text}\n" for name, text in POOL.items())
QUOTED = 'A1,"try du, then df"\n007,"""open quote"\nB2,"say ""où""; ok"\n'
LISTED = json.dumps([{"candidate-id": name, "utterance": text} for name, text in POOL.items()])
SWAPPED = "".join(f"{text}\tnote\t{name}\n" for name, text in POOL.items())


@pytest.mark.parametrize(
    ("name", "saved"),
    [
        ("a.tsv", PLAIN.encode()),
        ("a.txt", f"\n{PLAIN}\t\n{PLAIN}".replace("\n", "\r\n").encode("utf-8-sig")),
        ("a.tsv.gz", gzip.compress(PLAIN.encode())),
        ("a.tsv", f"My pool\n\nText\tNote\tCandidate ID\n{SWAPPED}".encode()),
        ("a.tsv", QUOTED.replace(',"', '\t"').encode()),
        ("a.csv", QUOTED.encode()),
        ("a.csv", ("id;utterance\n" + QUOTED.replace(',"', ';"')).encode()),
        ("a.JSON", LISTED.encode()),
    ],
)
def test_pools_as_users_save_them(tmp_path, name, saved):
    (tmp_path / name).write_bytes(saved)
    assert noesis.read_pool(tmp_path / name) == POOL


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        ("\n", "has no candidates"),
        ("A\t\nB\t\n", "has no candidates with a text"),
        ("A\tone\nA\ttwo\n", "line 2: candidate id A stands for two texts"),
        ("A\tone\nNone\ttwo\n", "line 2: a candidate has the id None"),
        ("A\tone\nB\ttwo\nand more\n", "line 3: has no candidate id and text"),
        ("7\tA\tan answers file\n", "line 1: has more than 2 cells"),
        ("texts alone, with commas\n", "line 1: starts with 'texts alone'"),
        ('A,"open\nB,two\n', "line 1: its quotes don't pair up"),
        ("A\t" + "a" * 1_000_001, "line 1: is past the limit of .* 1,000,000 for a text"),
        ("A\tone\nid\ttext\nB\ttwo\n", "line 1: looks like data and no title"),
        ("A\ta\nB\tb\nC\tc\n", "line 3: is past the limit of 2 candidates"),
    ],
    ids=range(11),
)
def test_faults_name_the_line(tmp_path, monkeypatch, saved, message):
    monkeypatch.setattr(noesis, "MAX_POOL", 2)
    (tmp_path / "a.tsv").write_text(saved)
    with pytest.raises(TurnpathError, match=f"a.tsv: {message}"):
        noesis.read_pool(tmp_path / "a.tsv")


def test_examples_need_no_candidates_only_beside_a_pool(tmp_path):
    entries = [example(1, right=1), example(2, right=None)]
    for entry in entries:
        del entry["options-for-next"]
    file = write_json(tmp_path / "a.json", entries)
    offered = [[(o.id, o.utterance) for o in e.options] for e in read_examples(file, pooled=True)]
    assert offered == [[("C1", "no idea")], []]
    with pytest.raises(TurnpathError, match=r"\(example 1\): .* name its file with --pool"):
        list(read_examples(file))

from collections import Counter

import pytest

import turnpath
from dialogcore.text import markup
from dialogcore.transcripts import Transcript, Turn, to_shards
from pdc.graph.steps import build_in_memory
from tests.support import RULES

OTHER_LANGUAGES = [
    ("¿Dónde está la estación de tren?", "Está al final de esta calle, a la derecha."),
    ("Mon ordinateur ne démarre plus.", "Est-ce que la batterie est chargée ?"),
    ("Wann kommt der Bus?", "Der Bus kommt um acht, aber er ist oft voll."),
    ("Waar is mijn fiets?", "Die staat nog bij het station, naast de winkel."),
    ("Saya mau pesan kopi dan roti.", "Baik, apakah ada yang lain untuk anda?"),
    ("Gdzie są moje klucze?", "Leżą na stole, obok książki."),
    ("明日の天気はどうですか。", "晴れです。"),
    ("Почему падает docker compose?", "Проверьте, свободен ли порт."),
    ("أين المفتاح؟", "على الطاولة."),
    ("मेरी किताब कहाँ है?", "मेज़ पर है।"),
    ("Warum geht das nicht?\n```\nfor one in all: print(the, a, of, it)\n```", "Es ist zu alt."),
]
ENGLISH = [
    ("ok", "thx"),
    ("👍", "42"),
    ("wifi dead, ubuntu 22.04", "sudo modprobe -r iwlwifi && sudo modprobe iwlwifi"),
    ("ls -la /etc | grep -i -e de -e en", "du -sh"),
    ("Translate 你好 and спасибо.", "They mean hello and thank you."),
    ("Café near São Paulo airport?", "Try Pão de Queijo, by the exit."),
    ("Why?\n```\n# Это очень длинный комментарий в коде\n```", "No idea."),
    ("did old man die in the war?", "no, his son did"),
]


@pytest.mark.parametrize(("turns", "count"), [(OTHER_LANGUAGES, 1), (ENGLISH, 0)])
def test_dialogues_in_other_languages_are_counted(turns, count):
    for turn in turns:
        (shard,) = to_shards([Transcript("a", [Turn(*turn)])], "test")
        build_in_memory(shard, RULES, ["tokens"], counts := Counter())
        assert counts["dialogues_not_in_english"] == count, turn


def test_one_notice_counts_them_all(caplog):
    turns = OTHER_LANGUAGES[:3] + ENGLISH[:2]
    turnpath.build_graphs({str(n): [turn] for n, turn in enumerate(turns)}, RULES)
    (notice,) = caplog.messages
    assert "don't seem to be in English: 3." in notice


def test_the_table_and_a_conversation_parse_the_same_part_of_a_long_message(monkeypatch, caplog):
    monkeypatch.setattr(markup, "MAX_PARSED", 400)
    filler = "Birds sing. " * 300
    long = f"My kettle leaks. {filler}A giraffe ate. {filler}Is the ladder safe?"
    turns = [(long, "Yes."), ("Is a giraffe tall?", "Yes."), ("Where is the ladder?", None)]
    tables = turnpath.build_graphs({"a": turns}, RULES)
    assert tables.rows("turns", "a")[0]["question"] == long
    tokens = [r for r in tables.rows("tokens", "a") if (r["turn"], r["role"]) == (1, "question")]
    assert all(long[row["start"] : row["end"]] == row["text"] for row in tokens)
    assert (tokens[0]["start"], tokens[-1]["end"]) == (0, len(long))
    assert [edge[:2] for edge in tables.graph("a").edges] == [(3, 1)]

    chat = turnpath.Conversation(RULES)
    chat.extend(turns[:2])
    found = chat.relevant(turns[2][0])
    rows = [row for row in tables.rows("relevance", "a") if row["source"] == 3]
    assert [one.turn for one in found] == [row["target"] for row in rows] == [1, 2]
    assert [one.score for one in found] == pytest.approx([row["score"] for row in rows])
    assert found[0].text == long
    assert ["characters of prose: 1." in notice for notice in caplog.messages] == [True, True]

import json

import pytest

from pdc.evaluation.relevance.figures import relevance_tables
from pdc.evaluation.true_paths import evaluate_true_paths
from tests.support import RULES


def test_both_rules_are_scored_on_the_questions_that_have_evidence(tmp_path):
    texts = ["I bought a canoe.", "I play the oboe.", "I took up archery.", "The bus was late."]
    said = [
        {"speaker": ("Ivo", "Una")[n % 2], "dia_id": f"D1:{n + 1}", "text": text}
        for n, text in enumerate(texts)
    ]
    asked = [
        ("What did Ivo buy?", "A canoe.", ["D1:1", "D1:3"], 1),
        # Its question has no edge, so the paper's rule finds no path.
        ("What is Una's talent?", "The oboe.", ["D1:2"], 4),
        ("What did Una buy?", "Nothing.", ["D1:1"], 5),
        ("Who is Ivo?", "A man.", ["D7:7"], 3),
    ]
    qa = [dict(zip(("question", "answer", "evidence", "category"), q, strict=True)) for q in asked]
    (file := tmp_path / "set.json").write_text(
        json.dumps([{"conversation": {"session_1": said}, "qa": qa}])
    )
    figures = evaluate_true_paths("locomo", file, RULES)
    found = figures["locomo_true_path_f1"]
    assert found["examples"] == 2
    assert found["scores"]["Turnpath"] == pytest.approx((2 / 3 + 1) / 2)
    assert found["gaps"]["the paper's rule"] == pytest.approx(-1 / 2)
    assert "| the most relevant turn alone" in relevance_tables(figures)

"""A user's own file, from `turnpath init` to scores."""

import json

import pytest

import turnpath
from tests.support import run, write_chats
from tests.workspaces import edit, stages_run


def test_one_file_gives_both_models_with_baselines_and_a_new_test_split_retrains_nothing(tmp_path):
    work, chats = tmp_path / "work", write_chats(tmp_path / "shop.jsonl", range(80))
    run("turnpath", "init", work, "--dialogues", chats)
    run("dvc", "repro", cwd=work)
    report = run("turnpath", "report", cwd=work).stdout
    tables = turnpath.open_tables(work / "tables/shop")
    sizes = {split: len(tables.dialogue_ids(split)) for split in tables.splits}
    assert sizes == {"train": 64, "valid": 8, "test": 8}
    assert len(tables.table("relevance")) == 80

    answers, rankings = (
        json.loads((work / f"metrics/shop/scores/{model}/test.json").read_text())
        for model in ("pdc", "stm")
    )
    assert (answers["turns"], rankings["examples"], rankings["candidates"]) == (16, 16, 10)
    assert answers["baselines"]["most common training answer"]["gap_intervals"]["ROUGE_L"][0] > 0
    assert rankings["baselines"]["random order"]["R@2"] == pytest.approx(0.2)
    # Word overlap finds the item, but not which of its two answers comes next.
    assert (
        rankings["baselines"]["random order"]["MRR"] < rankings["baselines"]["TF-IDF cosine"]["MRR"]
    )
    assert rankings["baselines"]["TF-IDF cosine"]["gap_intervals"]["MRR"][0] > 0
    for line in (
        "shop test, PDC: Bleu_1",
        "not comparable",
        "shop test, STM: R@1",
        "TF-IDF cosine",
    ):
        assert line in report
    question = {"new": [("Do you have the lamp of order 7?", None)]}
    assert turnpath.load_answerer(work / "models/pdc").answer(question)["new"].path == [1]

    # Its own column is added to the other splits' turns too.
    rows = "".join(f"{n},Do you have the clock of order {n}?,Yes.,web\n" for n in (900, 901))
    first, second = tables.rows("turns", tables.dialogue_ids("train")[0])
    rows += "".join(f'copy,{turn["question"]},"{turn["answer"]}",web\n' for turn in (first, second))
    (work / "more.csv").write_text(f"dialogue_id,question,answer,channel\n{rows}")
    edit(work / "params.yaml", "  files:\n", "  files:\n    more: more.csv\n")
    edit(work / "params.yaml", "  - test\n", "  - test\n  - more\n")
    rerun = stages_run(
        run("dvc", "repro", "score-answers@more", "score-ranking@more", cwd=work).stdout
    )
    assert {"answer", "rank"} < rerun and not {"train-pdc", "train-stm"} & rerun
    answers, rankings = (
        json.loads((work / f"metrics/shop/scores/{model}/more.json").read_text())
        for model in ("pdc", "stm")
    )
    assert answers["turns"] == rankings["examples"] == 2
    report = run("turnpath", "report", cwd=work).stdout
    assert report.count("not scored: copies of training dialogues (1)\n") == 2

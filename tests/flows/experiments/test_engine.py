"""Whole tables, from experiments whose outputs the test writes. test_tables.py runs real ones."""

import json
import re
import shutil
from collections import Counter
from contextlib import nullcontext
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from dialogcore.storage.files import write_json
from dialogcore.storage.tables import read_table, write_split
from pdc.evaluation import scores
from pdc.evaluation.matching import read_references
from pdc.evaluation.scores import score_file
from tests.support import ROOT, write_chats
from turnpath.flows.experiments import answers, engine
from turnpath.flows.experiments.dvc_experiments import Outputs
from turnpath.flows.workspace.params_file import load_params

ROWS = """
rows:
  weak:
  strong: {title: "a | b <i>", pdc.model.width: 32}
"""
WRONG = "no idea at all"


class WrittenOutputs(Outputs):
    def __init__(self, name):
        self.folder = Path("experiments", name)

    def close(self):
        pass

    def copy_json(self, path, to):
        write_json(to, content := json.loads((self.folder / path).read_text()))
        return content

    def copy_folder(self, path, to):
        shutil.copytree(path, to)

    def times(self, *outputs):
        is_known = len(outputs) == 1 and "weak.seed" not in self.folder.name
        return {"seconds": 90, "cpu_seconds": 70} if is_known else None


@pytest.fixture
def build(unbuilt, monkeypatch):
    """Builds a table in which `write(folder, wrong)` stands for each experiment."""
    monkeypatch.setattr(scores, "_JAVA", ["no-such-program"])
    monkeypatch.setattr(engine, "pipeline_server", lambda workers: nullcontext())
    monkeypatch.setattr(engine, "Outputs", WrittenOutputs)

    def build(text, write, **flags):
        def run_experiment(name, changes, stages):
            wrong = changes.get("pdc.training.seed", 0) + 4 * ("pdc.model.width" not in changes)
            write(Path("experiments", name), wrong)

        monkeypatch.setattr(engine, "run_experiment", run_experiment)
        Path("mine.yaml").write_text(text)
        text = engine.build_table("mine.yaml", [], None, **flags)
        return text, json.loads(Path(text.split()[-1], "table.json").read_text())

    return build


def write_validation(folder, paths, turns):
    write_json(folder / paths.validation_result, turns)
    write_json(folder / paths.training_metrics / "metrics.json", {"valid_answer_loss": 2.5})
    scores = dict.fromkeys(answers.SCORE_NAMES, 0.5) | {"METEOR": None}
    write_json(folder / paths.validation_scores, scores | {"paths": {"coverage": 0.25}})


def write_avsd(folder, wrong):
    params = load_params()
    paths, file = params.paths("avsd", "pdc"), params.sections["avsd"].references["dstc7"].file
    entries = [
        {"image_id": video, "dialog": [{"answer": WRONG if number < wrong else texts[0]}]}
        for number, (video, (_, texts)) in enumerate(read_references(file).items())
    ]
    model = {"captions": "none" if wrong < 4 else "caption_and_summary", "video": "i3d_rgb"}
    write_json(folder / paths.result("dstc7"), {"model": model, "dialogs": entries[::-1]})
    scores = score_file(folder / paths.result("dstc7"), file, "dstc7")
    write_json(folder / paths.scores("dstc7"), scores)
    turn = {"dialogue_id": "S0160", "turn": 1, "answer": "yes", "reference": "yes"}
    write_validation(folder, paths, [turn])


def test_seeds_give_the_mean_of_the_runs_and_a_wider_interval(build):
    Path("data").symlink_to(ROOT / "data")
    text, alone = build(ROWS, write_avsd)
    assert "don't cover the spread" in text and "seeds" not in alone["dstc7"]["weak"]
    text, table = build(ROWS, write_avsd, seeds="2")
    weak, strong = table["dstc7"].values()
    first, second = (run["CIDEr"] for run in weak["seeds"].values())
    assert alone["dstc7"]["weak"]["scores"]["CIDEr"] == first > second
    assert weak["scores"]["CIDEr"] == pytest.approx((first + second) / 2)
    assert weak["gap_intervals"]["CIDEr"] == [0, 0]
    gap = strong["gaps"]["CIDEr"]
    assert gap == pytest.approx(strong["scores"]["CIDEr"] - weak["scores"]["CIDEr"])
    assert (
        strong["gap_intervals"]["CIDEr"][0] < alone["dstc7"]["strong"]["gap_intervals"]["CIDEr"][0]
    )
    assert "On dstc7; video: i3d_rgb" in text and "means of seeds 0, 1" in text
    assert re.search(rf"\| a \\\| b \\<i\\> +\| none +\|.* \{gap:+.3f} \(", text)


def write_chat_answers(folder, wrong):
    """Only second turns need history, and only they are ever answered wrongly."""
    paths, records = load_params().paths("chats", "pdc"), {}
    for split in ("valid", "test"):
        rows = read_table(paths.tables, "turns", split).to_pylist()
        records[split] = [row | {"reference": row["answer"].lower()} for row in rows]
        for record in records[split][1::2][:wrong]:
            record["answer"] = WRONG
    write_validation(folder, paths, records["valid"])
    entries = [
        {"image_id": turn["dialogue_id"], "group": turn["dialogue_id"], "dialog": [turn]}
        for turn in records["test"]
    ]
    write_json(folder / paths.result("test"), {"model": {}, "dialogs": entries})


def test_turns_that_need_history_are_scored_apart_beside_baselines_and_times(build):
    content = YAML().load(Path("params.yaml"))
    files = {split: f"{split}.jsonl" for split in ("train", "valid", "test")}
    content["chats"] = {"kind": "dialogues", "files": files, "train": "train", "valid": "valid"}
    content["chats"]["tests"] = ["test"]
    for key in ("turns", "graphs", "pdc"):
        content["corpora"][key].append("chats")
    YAML().dump(content, Path("params.yaml"))
    # Training has only lamps, so each of the other seven items is a rare word.
    for split, numbers in zip(files, (range(0, 80, 8), range(81, 88), range(88, 96)), strict=True):
        write_chats(Path(files[split]), numbers)
        shards = load_params().sections["chats"].read(split, Counter())
        write_split(shards, split, Path("tables/chats"))

    rows = "measures: answers_by_history" + ROWS
    text, table = build(rows, write_chat_answers, seeds="2", corpus="chats")
    every, needing = table["test"], table["test, turns that need history"]
    assert "On test, turns that need history: 7 turns (44%) of 7 dialogues" in text
    assert every["strong"]["seeds"]["0"]["ROUGE_L"] == 1
    assert every["strong"]["gaps"]["ROUGE_L"] == pytest.approx(4 / 16)
    assert needing["weak"]["seeds"]["1"]["ROUGE_L"] == pytest.approx(3 / 7)
    # "The lamp arrives on Monday" has four of each reference's five words.
    nearest = needing["baseline: answer of the nearest training question"]
    assert nearest["scores"]["ROUGE_L"] == pytest.approx(4 / 5)
    assert nearest["gaps"]["ROUGE_L"] == pytest.approx(4 / 5 - 3.5 / 7)
    assert re.search(r"\| weak .*\| 2.500 +\| 0.250 +\| 90 \(70\) +\|", text)
    assert Path("results/mine.chats/strong.seed1/answers/test.json").exists()

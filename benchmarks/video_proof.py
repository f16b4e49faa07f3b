"""python -m benchmarks.video_proof FOLDER [valid|test]: does PDC look and listen?

It renders clips, and asks of each four questions whose answers lie only in its picture or its
sound. A workspace in FOLDER encodes them and trains PDC, and then one split is scored. A second
call builds only what is stale. The settings below were chosen on `valid`.
"""

import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
from ruamel.yaml import YAML

import turnpath
from data.sample.clips import COLOURS, DIRECTIONS, SOUNDS, draw_frames, make_sound, write_clip
from dialogcore.reports.bootstrap import bootstrap, group_sums
from dialogcore.reports.markdown import markdown_table

SIZES = {"train": 600, "valid": 100, "test": 200}
SIDE, SECONDS, FRAME_RATE = 112, 2, 8
COUNTS = ("one", "two", "three")
TOPICS = {
    "colour": ("what colour are the shapes ?", "they are {}", list(COLOURS)),
    "count": ("how many shapes are there ?", "i count {}", COUNTS),
    "direction": ("which way do the shapes move ?", "they move {}", list(DIRECTIONS)),
    "sound": ("what can you hear ?", "i hear {}", SOUNDS),
}
SETTINGS = {
    "video": {"frame_size": SIDE},
    "pdc.model": {"captions": "none", "width": 64, "dropout": 0.1}
    | {"paths": "learned", "copy_history": False, "turn_vectors": "with_positions"},
    "pdc.training": {"epochs": 12, "dialogues_per_batch": 8, "learning_rate": 0.002}
    | {"generate_with_dropout": True},
}
_TURNPATH = (sys.executable, "-c", "from turnpath.cli import main; main()")


def render(folder: Path) -> None:
    """The four facts of a clip are drawn independently, so no answer hints at another."""
    rng = np.random.default_rng(0)
    for split, size in SIZES.items():
        dialogs = []
        for name in (f"{split}{number:03d}" for number in range(size)):
            facts = {topic: str(rng.choice(values)) for topic, (*_, values) in TOPICS.items()}
            count, length = COUNTS.index(facts["count"]) + 1, SECONDS * FRAME_RATE
            frames = draw_frames(rng, facts["colour"], count, facts["direction"], SIDE, length)
            samples = make_sound(rng, facts["sound"], SECONDS)
            write_clip(folder / f"videos/{name}.mp4", frames, samples, FRAME_RATE)
            turns = [
                {"question": TOPICS[topic][0], "answer": TOPICS[topic][1].format(facts[topic])}
                for topic in rng.permutation(list(TOPICS))
            ]
            dialogs.append({"image_id": name, "dialog": turns})
        (folder / f"clips_{split}.json").write_text(json.dumps({"dialogs": dialogs}))


def make_workspace(folder: Path) -> None:
    files = [f"--dialogues=clips_{split}.json" for split in SIZES]
    init = ["init", ".", "--preset=cpu", "--videos=videos", *files]
    subprocess.run([*_TURNPATH, *init], cwd=folder, check=True)


def train(folder: Path, **training: float) -> None:
    """Build whatever is stale, from the clips to the model. `training` changes `pdc.training`."""
    if not (folder / "clips_test.json").exists():
        render(folder)
    if not (folder / "dvc.yaml").exists():
        make_workspace(folder)
    params = YAML().load(folder / "params.yaml")
    for section, changes in SETTINGS.items():
        params.mlget(section.split(".")).update(changes)
    default = {"question_loss_weight": 1.0}
    params["pdc"]["training"].update(default | training)
    YAML().dump(params, folder / "params.yaml")
    subprocess.run([*_TURNPATH, "run", "train-pdc"], cwd=folder, check=True)


def turns_of(folder: Path, split: str) -> dict[str, list[tuple[str, str]]]:
    dialogs = json.loads((folder / f"clips_{split}.json").read_bytes())["dialogs"]
    return {d["image_id"]: [(t["question"], t["answer"]) for t in d["dialog"]] for d in dialogs}


def right_answers(folder: Path, model: Path, split: str, no_video: bool = False) -> np.ndarray:
    """Ask each question after the turns before it, and give [clips, topics]: is the answer right,
    word for word?
    """
    answerer, clips = turnpath.load_answerer(model), turns_of(folder, split)
    features, right = folder / "inputs/_video_features/clips", []
    for question, *_ in TOPICS.values():
        truth = {name: dict(turns)[question] for name, turns in clips.items()}
        asked = {
            name: [*turns[: turns.index((question, truth[name]))], (question, None)]
            for name, turns in clips.items()
        }
        found = answerer.answer(asked, features=features, no_video=no_video)
        right.append([found[name].text == truth[name] for name in clips])
    return np.transpose(right)


def right_majority(folder: Path, split: str) -> np.ndarray:
    """Give the same for each question's most common training answer."""
    usual = Counter(turn for turns in turns_of(folder, "train").values() for turn in turns)
    majority = [
        next(turn for turn, _ in usual.most_common() if turn[0] == question)
        for question, *_ in TOPICS.values()
    ]
    clips = turns_of(folder, split).values()
    return np.array([[turn in turns for turn in majority] for turns in clips])


def print_scores(right: dict[str, np.ndarray], baseline: str, split: str) -> None:
    """Print each system's share of right answers, and its paired gap to the `baseline` system."""
    names, clips = [*TOPICS, "all"], range(SIZES[split])
    sums = {
        system: group_sums(np.column_stack([own, own.mean(1)]), clips)
        for system, own in right.items()
    }
    rows = [["answers", *names], ["chance", *(f"{1 / len(t[2]):.1%}" for t in TOPICS.values()), ""]]
    for system, own in sums.items():
        found = bootstrap(names, own, sums[baseline])
        rows.append([system, *_cells(found["scores"], found["intervals"])])
        if system != baseline:
            gaps = _cells(found["gaps"], found["gap_intervals"])
            rows.append([f"{system}, less {baseline}", *gaps])
    print(f"\n{len(clips)} clips of {split}, with 95% intervals:\n\n{markdown_table(rows)}")


def _cells(values: dict[str, float], intervals: dict[str, list[float]]) -> list[str]:
    spans = {name: " to ".join(f"{100 * x:.1f}" for x in own) for name, own in intervals.items()}
    return [f"{value:.1%} ({spans[name]})" for name, value in values.items()]


def main(folder: Path, split: str) -> None:
    train(folder)
    right = {
        "PDC": right_answers(folder, folder / "models/pdc", split),
        "no video": right_answers(folder, folder / "models/pdc", split, no_video=True),
        "majority": right_majority(folder, split),
    }
    print_scores(right, "majority", split)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2] if len(sys.argv) > 2 else "test")

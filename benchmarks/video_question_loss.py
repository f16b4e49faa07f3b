"""python -m benchmarks.video_question_loss FOLDER [WEIGHT...]: what does the question loss cost?

It trains the model of `video_proof` once for each `question_loss_weight`, and scores the validation
clips. In FOLDER every training answer depends on the video, and in FOLDER-few one in eight does.
The features are computed once, and finished models are kept.
"""

import json
import shutil
import sys
from pathlib import Path

import numpy as np

from benchmarks.video_proof import SIZES, make_workspace, print_scores, right_answers, train

WEIGHTS, VIDEO_SHARE = (1, 0), 1 / 8
PEOPLE = ("man", "woman", "child", "teacher", "cook", "driver")
THINGS = ("cup", "book", "phone", "towel", "broom", "pillow", "laptop", "sandwich")
PLACES = ("kitchen", "hall", "garage", "bedroom", "garden", "office")


def text_turn(rng: np.random.Generator) -> dict[str, str]:
    """Give a turn whose answer follows from its question."""
    person, thing, place = (rng.choice(words) for words in (PEOPLE, THINGS, PLACES))
    return {
        "question": f"does the {person} take the {thing} to the {place} ?",
        "answer": f"yes , the {thing} is in the {place}",
    }


def with_few_video_questions(folder: Path) -> Path:
    """Give a folder with the same clips and features, in which most training turns are of text."""
    few = folder.with_name(f"{folder.name}-few")
    if not (few / "dvc.yaml").exists():
        shutil.copytree(folder / "videos", few / "videos", dirs_exist_ok=True)
        rng = np.random.default_rng(0)
        for split in SIZES:
            corpus = json.loads((folder / f"clips_{split}.json").read_bytes())
            for clip in corpus["dialogs"] if split == "train" else ():
                clip["dialog"] = [
                    turn if rng.random() < VIDEO_SHARE else text_turn(rng)
                    for turn in clip["dialog"]
                ]
            (few / f"clips_{split}.json").write_text(json.dumps(corpus))
        make_workspace(few)
        shutil.copytree(folder / ".turnpath/features", few / ".turnpath/features")
    return few


def right_by_weight(folder: Path, weights: list[float]) -> dict[str, np.ndarray]:
    right = {}
    for weight in weights:
        model = folder / f"by_weight/{weight:g}"
        if not model.exists():
            train(folder, question_loss_weight=weight)
            shutil.copytree(folder / "models/pdc", model)
        right[f"weight {weight:g}"] = right_answers(folder, model, "valid")
    return right


def main(folder: Path, weights: list[float]) -> None:
    every = right_by_weight(folder, weights)
    few = right_by_weight(with_few_video_questions(folder), weights)
    for share, right in ((1, every), (VIDEO_SHARE, few)):
        print(f"\n{share:.1%} of the training answers depend on the video.")
        print_scores(right, f"weight {weights[0]:g}", "valid")


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute(), list(map(float, sys.argv[2:] or WEIGHTS)))

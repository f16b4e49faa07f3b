"""python -m benchmarks.video_question_loss FOLDER [WEIGHT...]: what does the question loss cost?

It trains the model of `video_proof`, in the same FOLDER, once for each `question_loss_weight`, and
scores the validation clips. The features are computed once, and finished models are kept.
"""

import shutil
import sys
from pathlib import Path

from benchmarks.video_proof import print_scores, right_answers, train

WEIGHTS = (1, 0.1, 0)


def main(folder: Path, weights: list[float]) -> None:
    right = {}
    for weight in weights:
        model = folder / f"by_weight/{weight:g}"
        if not model.exists():
            train(folder, question_loss_weight=weight)
            shutil.copytree(folder / "models/pdc", model)
        right[f"weight {weight:g}"] = right_answers(folder, model, "valid")
    print_scores(right, f"weight {weights[0]:g}", "valid")


if __name__ == "__main__":
    main(Path(sys.argv[1]), list(map(float, sys.argv[2:] or WEIGHTS)))

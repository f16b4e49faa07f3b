"""Write a NOESIS training file of the official size into the folder that is given."""

import json
import random
import sys
from pathlib import Path

EXAMPLES, OPTIONS, DISTINCT_CANDIDATES = 100_000, 100, 1_000_000
WORDS = [f"w{number}" for number in range(50_000)]


def main(folder: Path) -> None:
    draw = random.Random(0)

    def text() -> str:
        return " ".join(draw.choices(WORDS, k=draw.randint(3, 25)))

    pool = [
        json.dumps({"candidate-id": f"{number:012X}", "utterance": text()})
        for number in range(DISTINCT_CANDIDATES)
    ]
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "ubuntu_train_subtask_1.json").open("x") as out:
        for number in range(EXAMPLES):
            told = [{"speaker": "a", "utterance": text()} for _ in range(draw.randint(3, 9))]
            options = draw.sample(pool, OPTIONS)
            out.write(
                f'{"," if number else "["}\n{{"example-id": {number}, '
                f'"messages-so-far": {json.dumps(told)}, '
                f'"options-for-next": [{", ".join(options)}], '
                f'"options-for-correct-answers": [{draw.choice(options)}]}}'
            )
        out.write("\n]\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))

"""python -m benchmarks.rescoring MODEL NOESIS_FILE [EXAMPLES]: ranking, against the last release.

MODEL is an STM with a rescorer. Both sides run `turnpath rank` with its weights, once.
"""

import json
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.commands import RELEASE, release_checkout, run
from benchmarks.timing import Race, print_races
from dialogcore.readers.json_input import JsonStream


def ranking_race(model: Path, noesis_file: Path, count: int = 300) -> Race:
    examples = JsonStream(noesis_file).whole()[:count]
    with TemporaryDirectory() as scratch, release_checkout() as release:
        folder = Path(scratch)
        (folder / "examples.json").write_text(json.dumps(examples), encoding="utf-8")
        # The release reads the same files, and ignores the margin.
        config = shutil.copytree(model, folder / "model") / "config.json"
        config.write_text(json.dumps(json.loads(config.read_bytes()) | {"format_version": 2}))
        options = ("examples.json", "--out")
        before = run(folder, "turnpath", "rank", "model", *options, "a.json", code=release)
        now = run(folder, "turnpath", "rank", model.resolve(), *options, "b.json")
        same = sum(map(str.__eq__, _firsts(folder / "a.json"), _firsts(folder / "b.json")))
    job = f"ranking {len(examples)} examples with rescoring, against commit {RELEASE}"
    return Race(job, before.seconds, now.seconds, f"{same} have the same first candidate")


def _firsts(submission: Path) -> list[str]:
    entries = json.loads(submission.read_bytes())
    return [entry["candidate-ranking"][0]["candidate-id"] for entry in entries]


if __name__ == "__main__":
    print_races([ranking_race(Path(sys.argv[1]), Path(sys.argv[2]), *map(int, sys.argv[3:]))])

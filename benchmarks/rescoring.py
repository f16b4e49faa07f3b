"""python -m benchmarks.rescoring MODEL NOESIS_FILE ANSWERS: ranking, against the last release.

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
from dialogcore.reports.bootstrap import bootstrap, group_sums
from stm.evaluation.submissions import scores_by_example


def ranking_race(model: Path, noesis_file: Path, answers: Path) -> Race:
    # Examples of one conversation have the same first message.
    groups = {
        str(example["example-id"]): example["messages-so-far"][0]["utterance"]
        for example in JsonStream(noesis_file).whole()
    }
    with TemporaryDirectory() as scratch, release_checkout() as release:
        folder = Path(scratch)
        # The release reads the same files, but has no margin and doesn't blend its backgrounds.
        config = shutil.copytree(model, folder / "model") / "config.json"
        config.write_text(json.dumps(json.loads(config.read_bytes()) | {"format_version": 2}))
        options = (noesis_file, "--out")
        before = run(folder, "turnpath", "rank", "model", *options, "before.json", code=release)
        now = run(folder, "turnpath", "rank", model, *options, "now.json")
        scores = [scores_by_example(folder / name, answers) for name in ("now.json", "before.json")]
    sums = [group_sums([own[name][:1] for name in groups], [*groups.values()]) for own in scores]
    found = bootstrap(["R@1"], *sums)
    note = "R@1 {:.3f}, a gap of {:+.3f} ({:+.3f} to {:+.3f})".format(
        found["scores"]["R@1"], found["gaps"]["R@1"], *found["gap_intervals"]["R@1"]
    )
    job = f"ranking {len(groups):,} examples with rescoring, against commit {RELEASE}"
    return Race(job, before.seconds, now.seconds, note)


if __name__ == "__main__":
    print_races([ranking_race(*(Path(name).resolve() for name in sys.argv[1:]))])

"""python -m benchmarks AVSD_FILE NOESIS_FILE FOLDER: every race. Tables stay in a new FOLDER."""

import sys
from itertools import chain
from pathlib import Path

from benchmarks import graphs, models, pipeline
from benchmarks.timing import print_races
from dialogcore.readers import noesis
from dialogcore.storage.tables import write_split


def main(avsd_file: Path, noesis_file: Path, folder: Path) -> None:
    for file in (avsd_file, noesis_file):
        if not file.is_file():
            sys.exit(f"{file}: no such file. Set TURNPATH_DATA, or AVSD_FILE and NOESIS_FILE.")
    folder.mkdir()
    shards = noesis.to_shards(noesis.read_examples(noesis_file), "bench")
    write_split(shards, "bench", folder / "noesis")
    print_races(
        chain(graphs.races(avsd_file, folder / "avsd"), models.races(folder), pipeline.races())
    )


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))

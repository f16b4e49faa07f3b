"""python -m benchmarks.gpu FOLDER: the models' races on a GPU, at the `paper` preset's sizes."""

import sys
from pathlib import Path

import torch

from benchmarks.models import races
from benchmarks.timing import print_races

if __name__ == "__main__":
    if torch.cuda.is_available():
        print(torch.cuda.get_device_name(), f"torch {torch.__version__}\n")
        print_races(races(Path(sys.argv[1]), "paper"))
    else:
        print("Skipped: there is no GPU.")

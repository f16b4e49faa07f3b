"""This environment's own DVC, which no file in the workspace can shadow."""

import sys

DVC = [sys.executable, "-P", "-m", "dvc"]

"""On import, names a user's module that hides one of Turnpath's top-level packages."""

from importlib.util import find_spec
from pathlib import Path

_INSTALLED_IN = Path(__file__).resolve().parent.parent

for _package in ("dialogcore", "pdc", "stm"):
    _spec = find_spec(_package)
    if _spec and _spec.origin and Path(_spec.origin).resolve().parent != _INSTALLED_IN / _package:
        raise ImportError(
            f"{_spec.origin} hides Turnpath's own package '{_package}'. Rename it, or move it out "
            "of the folder of your script."
        )

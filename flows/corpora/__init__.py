"""The kinds of corpus. Each module here, but `description`, defines one as its `KIND`."""

import pkgutil
from importlib import import_module

from turnpath.flows.corpora.description import Corpus


def corpus_kinds() -> dict[str, type[Corpus]]:
    """Give each kind by the name of its module, which is its `kind` in params.yaml."""
    names = (module.name for module in pkgutil.iter_modules(__path__))
    return {n: import_module(f"{__name__}.{n}").KIND for n in names if n != "description"}

import os
import sys

import pytest

from dialogcore import plugins
from tests.support import ROOT


@pytest.fixture(autouse=True)
def own_registries(monkeypatch, tmp_path):
    """What a test registers or loads ends with it."""
    for registry in plugins.REGISTRIES:
        monkeypatch.setattr(registry, "added", {})
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setenv(plugins.VARIABLE, "[]")
    yield
    plugins._load_handed_on.cache_clear()
    plugins._load_installed.cache_clear()
    folders = (f"{tmp_path}{os.sep}", f"{ROOT / 'examples'}{os.sep}")
    for name, module in list(sys.modules.items()):
        if str(vars(module).get("__file__")).startswith(folders):
            del sys.modules[name]


@pytest.fixture
def example():
    def load(name):
        plugins.load_plugins([str(ROOT / "examples" / f"{name}.py")])
        return sys.modules[name]

    return load

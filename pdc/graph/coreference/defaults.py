"""The default resolver and its threshold. The command line imports this, so it stays light."""

import json
from configparser import ConfigParser
from importlib.util import find_spec
from pathlib import Path

from packaging.version import Version

MIN_CONFIDENCE = 0.25


def best_resolver(spacy_model: str) -> str:
    """Give the resolver that `auto` stands for."""
    return "neural" if neural_weights_fit(spacy_model) else "ranker"


def neural_weights_fit(spacy_model: str) -> bool:
    """Tell whether coreferee's installed weights include some for this model and its version."""
    weights, coreferee = _package_folder("coreferee_model_en"), _package_folder("coreferee")
    if weights is None or coreferee is None:
        return False
    folder = _package_folder(spacy_model) or Path(spacy_model)
    if not (folder / "meta.json").is_file():
        return False
    meta = json.loads((folder / "meta.json").read_text("utf-8"))
    # This is the table in which coreferee looks a model up. Importing coreferee takes seconds.
    supported = ConfigParser()
    supported.read(coreferee / "lang" / "en" / "config.cfg", "utf-8")
    return meta["lang"] == "en" and any(
        entry["model"] == meta["name"]
        and Version(entry["from_version"])
        <= Version(meta["version"])
        <= Version(entry["to_version"])
        and (weights / name / "model").is_file()
        for name, entry in supported.items()
        if "model" in entry
    )


def _package_folder(name: str) -> Path | None:
    spec = find_spec(name) if name.isidentifier() else None
    folders = spec.submodule_search_locations if spec else None
    return Path(next(iter(folders))) if folders else None

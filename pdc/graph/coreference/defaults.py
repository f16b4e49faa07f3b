"""The default resolver and its threshold. The command line imports this, so it stays light."""

from importlib.util import find_spec

MIN_CONFIDENCE = 0.0


def best_resolver(spacy_model: str) -> str:
    """Give the resolver that `auto` stands for."""
    return "neural" if find_spec("coreferee_model_en") else "rules"

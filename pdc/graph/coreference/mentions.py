"""tokens -> mentions: pronouns resolved to nouns, from left to right."""

from collections import Counter
from functools import cache

import polars as pl

from dialogcore.runtime.sources import package_version
from dialogcore.storage.tables import from_rows
from pdc.graph.coreference.neural import NeuralResolver
from pdc.graph.coreference.salience import SalienceResolver, is_third_person
from pdc.graph.settings import GraphSettings, StepResult
from pdc.graph.trees import Phrase, dialogue_trees, noun_phrase


@cache
def _resolver(name: str, spacy_model: str) -> NeuralResolver | SalienceResolver:
    return NeuralResolver(spacy_model) if name == "neural" else SalienceResolver()


def resolve_pronouns(tokens: pl.DataFrame, settings: GraphSettings) -> StepResult:
    resolver = _resolver(settings.chosen_resolver(), settings.spacy_model)
    counts: Counter[str] = Counter()
    rows = []
    pronouns = 0
    for key, utterances in dialogue_trees(tokens):
        pronouns += sum(is_third_person(word) for words in utterances for word in words)
        for pronoun, nouns in resolver.resolve(utterances, counts):
            head = nouns[0]
            phrases = [Phrase.of(noun_phrase(noun)) for noun in nouns]
            rows.append((
                *key,
                *(pronoun.turn, pronoun.role, pronoun.token, pronoun.start, pronoun.text),
                *(head.turn, head.role, head.token),
                " and ".join(phrase.text for phrase in phrases),
                head.text,
                " ".join(phrase.lemma for phrase in phrases),
                resolver.name,
            ))  # fmt: skip
    counts["pronouns_dummy_or_without_antecedent"] = pronouns - len(rows)
    used = {"resolver": resolver.name, "coreferee_version": package_version("coreferee")}
    if resolver.name == "neural":
        used["coreferee_model_version"] = package_version("coreferee-model-en")
    return StepResult({"mentions": from_rows("mentions", rows)}, counts, used)

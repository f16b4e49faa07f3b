"""tokens -> mentions: pronouns resolved to nouns, from left to right."""

from collections import Counter

import polars as pl

from dialogcore.runtime.sources import package_version
from dialogcore.storage.tables import from_rows
from pdc.coreference.neural import NeuralDiscourse
from pdc.coreference.ranker import RankerDiscourse, load_network
from pdc.coreference.resolution import Discourse, Resolution, is_third_person
from pdc.coreference.salience import SalienceDiscourse
from pdc.coreference.similarity import load_similarity
from pdc.graph.settings import GraphSettings, StepResult
from pdc.graph.trees import dialogue_trees

__all__ = ["Discourse", "Resolution", "resolve_pronouns", "start_dialogue"]


def start_dialogue(settings: GraphSettings) -> Discourse:
    """Give the chosen resolver's empty discourse, to `add` one dialogue's utterances to."""
    match settings.resolver:
        case "ranker":
            similarity = load_similarity(settings.spacy_model)
            return RankerDiscourse(load_network(), similarity, settings.min_confidence)
        case "neural":
            return NeuralDiscourse(settings.spacy_model)
    return SalienceDiscourse()


def resolve_pronouns(tokens: pl.DataFrame, settings: GraphSettings) -> StepResult:
    resolver = settings.resolver
    counts: Counter[str] = Counter()
    rows = []
    pronouns = 0
    for key, utterances in dialogue_trees(tokens):
        pronouns += sum(is_third_person(word) for words in utterances for word in words)
        discourse = start_dialogue(settings)
        for found in discourse.resolve(utterances):
            pronoun, head, phrase = found.pronoun, found.nouns[0], found.phrase
            rows.append((
                *key,
                *(pronoun.turn, pronoun.role, pronoun.token, pronoun.start, pronoun.text),
                *(head.turn, head.role, head.token, phrase.text, head.text, phrase.lemma),
                *(resolver, found.confidence),
            ))  # fmt: skip
        counts.update(discourse.counts)
    doubtful = counts["pronouns_below_min_confidence"]
    counts["pronouns_dummy_or_without_antecedent"] = pronouns - len(rows) - doubtful
    used: dict[str, object] = {
        "resolver": resolver,
        "coreferee_version": package_version("coreferee"),
    }
    if resolver == "ranker":
        used["min_confidence"] = settings.min_confidence
    if resolver == "neural":
        used["coreferee_model_version"] = package_version("coreferee-model-en")
    return StepResult({"mentions": from_rows("mentions", rows)}, counts, used)

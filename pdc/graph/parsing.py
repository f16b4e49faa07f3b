"""turns -> tokens: each distinct utterance is mended and parsed once, on its own."""

from collections import Counter
from functools import cache
from typing import cast

import polars as pl
from spacy.language import Language
from spacy.matcher import Matcher
from spacy.pipeline import AttributeRuler
from thinc.api import use_ops

from dialogcore.storage.schemas import DIALOGUE_KEY, ROLES, TABLES
from dialogcore.text.cleanup import mend, sentence_case
from dialogcore.text.spacy_model import load_spacy
from pdc.graph.attribute_rules import MatcherByKind
from pdc.graph.settings import GraphSettings, StepResult

_TOKEN_COLUMNS = ["token", "text", "lemma", "pos", "dep", "head", "tag", "morph", "start", "end"]


@cache
def _parser(model: str) -> Language:
    # NumPy's matrix products are up to twice as fast as those of the BLIS that spaCy comes with.
    with use_ops("numpy", use_blis=False):
        nlp = load_spacy(model, exclude=["ner"])
    for _, component in nlp.pipeline:
        if isinstance(component, AttributeRuler):
            component.matcher = cast(Matcher, MatcherByKind(component))
    return nlp


def parse_turns(turns: pl.DataFrame, settings: GraphSettings) -> StepResult:
    nlp = _parser(settings.spacy_model)
    utterances = turns.unpivot(
        list(ROLES), index=[*DIALOGUE_KEY, "turn"], variable_name="role", value_name="given"
    )
    distinct = utterances["given"].drop_nulls().unique(maintain_order=True).to_list()
    mended = [mend(given) for given in distinct]
    docs = nlp.pipe(sentence_case(utterance.text) for utterance in mended)
    rows = [
        (
            given,
            token.i,
            utterance.text[token.idx : token.idx + len(token)],
            token.lemma_,
            token.pos_,
            token.dep_,
            token.head.i,
            token.tag_,
            str(token.morph),
            utterance.offsets[token.idx],
            utterance.offsets[token.idx + len(token) - 1] + 1,
        )
        for given, utterance, doc in zip(distinct, mended, docs, strict=True)
        for token in doc
    ]
    declared = pl.Schema(TABLES["tokens"].schema)
    schema = {"given": pl.String} | {name: declared[name] for name in _TOKEN_COLUMNS}
    tokens = utterances.join(pl.DataFrame(rows, schema, orient="row"), on="given")
    counts = Counter(
        utterances_parsed=len(distinct),
        answers_undisclosed=turns["answer"].null_count(),
        utterances_blank=int((utterances["given"].str.strip_chars() == "").sum()),
    )
    used = {"spacy_model": settings.spacy_model, "spacy_model_version": nlp.meta["version"]}
    return StepResult({"tokens": tokens.to_arrow()}, counts, used)

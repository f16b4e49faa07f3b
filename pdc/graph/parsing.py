"""turns -> tokens: each distinct utterance is mended and parsed once, on its own."""

import runpy
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any, cast

import numpy as np
import polars as pl
import spacy.lang
from spacy.lang.en.stop_words import STOP_WORDS
from spacy.language import Language
from spacy.matcher import Matcher
from spacy.pipeline import AttributeRuler
from spacy.tokens import Doc, Span
from thinc.api import use_ops

from dialogcore.storage.schemas import DIALOGUE_KEY, ROLES, TABLES
from dialogcore.text.cleanup import mend, sentence_case
from dialogcore.text.markup import prose_passages
from dialogcore.text.spacy_model import load_spacy
from pdc.graph.limits import require_short_enough
from pdc.graph.parse_repair import repair_parse
from pdc.graph.settings import GraphSettings, StepResult
from pdc.graph.trees import LONG_ANSWER, OPENING

_TOKEN_COLUMNS = ["token", "text", "lemma", "pos", "dep", "head", "tag", "morph", "start", "end"]
_BATCH_SIZE = 128
# The parser's memory grows with the text in a batch.
_BATCH_CHARACTERS = 50_000
_DECLARED = pl.Schema(TABLES["tokens"].schema)
_ROW_SCHEMA = {"utterance": pl.UInt32} | {name: _DECLARED[name] for name in _TOKEN_COLUMNS}
# A word's text, tag and dependency label decide all of these.
_OF_ITS_KIND = {"ORTH", "TEXT", "LOWER", "IS_SPACE", "TAG", "DEP"}
# A third or more of most English texts' words are stop words.
_SURELY_ENGLISH = 1 / 3
_FEWEST_WORDS, _LEAST_SHARE = 2, 0.15


@cache
def _parser(model: str) -> Language:
    # NumPy's matrix products are up to twice as fast as those of the BLIS that spaCy comes with.
    with use_ops("numpy", use_blis=False):
        nlp = load_spacy(model, exclude=["ner", "strings", "vectors"])
    nlp.vocab.vectors.from_disk(cast(Path, nlp.path) / "vocab", exclude=["strings", "vectors"])
    _map_vectors(nlp)
    # Of the model's 700,000 strings, only its labels aren't added as words are met.
    for labels in nlp.pipe_labels.values():
        for label in labels:
            nlp.vocab.strings.add(label)
    for _, component in nlp.pipeline:
        if isinstance(component, AttributeRuler):
            component.matcher = cast(Matcher, MatcherByKind(component))
    return nlp


def _map_vectors(nlp: Language) -> None:
    """Memory-map the word vectors, which are most of a model, so that workers share them."""
    if (file := cast(Path, nlp.path) / "vocab/vectors").exists():
        nlp.vocab.vectors.data = np.asarray(np.load(file, mmap_mode="r"))


def parse_turns(turns: pl.DataFrame, settings: GraphSettings) -> StepResult:
    """Give the `tokens` of every question and answer, with offsets into the text as given."""
    # `links` would refuse it too, but only after minutes of parsing.
    require_short_enough(turns, settings.semantics)
    nlp = _parser(settings.spacy_model)
    said = turns.select(*DIALOGUE_KEY, "turn", *ROLES)
    utterances = said.unpivot(
        list(ROLES), index=[*DIALOGUE_KEY, "turn"], variable_name="role", value_name="given"
    )
    distinct = utterances["given"].drop_nulls().unique(maintain_order=True)
    counts = Counter(
        utterances_parsed=len(distinct),
        answers_undisclosed=turns["answer"].null_count(),
        utterances_blank=int((utterances["given"].str.strip_chars() == "").sum()),
    )
    rows = list(token_rows(nlp, distinct.to_list(), counts))
    if len(distinct) > _BATCH_SIZE:
        # A new mapping lets go of the pages that this shard touched.
        _map_vectors(nlp)
    parsed = pl.DataFrame(rows, _ROW_SCHEMA, orient="row")
    # Joining on the text itself would copy it for each of its tokens.
    numbers = distinct.to_frame().with_row_index("utterance")
    tokens = (
        utterances.join(numbers, on="given", maintain_order="left")
        .drop("given")
        .join(parsed, on="utterance", maintain_order="left_right")
        .drop("utterance")
    )
    counts["dialogues_not_in_english"] = count_not_english(tokens)
    return StepResult({"tokens": tokens.to_arrow()}, counts, parser_record(settings))


def parse_few(
    turns: Sequence[tuple], settings: GraphSettings, counts: Counter[str]
) -> pl.DataFrame:
    """Give the `tokens` of a few rows of `turns` quickly, but of a long answer only its ends.

    Its opening is all that pronouns and relevance read, and its last word shows that it is long.
    """
    said = [
        ((*row[:3], role), text)
        for row in turns
        for role, text in zip(ROLES, row[3:5], strict=True)
        if text
    ]
    # A global graph's one sub-node is the whole utterance.
    skims = settings.semantics != "global"
    skimmed = {n for n, (place, _) in enumerate(said) if skims and place[3] == "answer"}
    rows = token_rows(_parser(settings.spacy_model), [text for _, text in said], counts, skimmed)
    return pl.DataFrame([said[row[0]][0] + row[1:] for row in rows], _DECLARED, orient="row")


def parser_record(settings: GraphSettings) -> dict[str, str]:
    """Give the spaCy model's name and version, for the tables' metadata."""
    version = _parser(settings.spacy_model).meta["version"]
    return {"spacy_model": settings.spacy_model, "spacy_model_version": version}


def token_rows(
    nlp: Language, utterances: Sequence[str], counts: Counter[str], skimmed: Container[int] = ()
) -> Iterator[tuple]:
    """Give each token's utterance, by its index, and then its columns of `tokens`."""
    passages = (
        (number, start, mend(text))
        for number, given in enumerate(utterances)
        for start, text in _passages(given, counts, number in skimmed)
    )
    texts = ((sentence_case(passage[2].text), passage) for passage in passages)
    lengths: Counter[int] = Counter()
    docs = (nlp.pipe(batch, as_tuples=True, batch_size=_BATCH_SIZE) for batch in _batches(texts))
    for doc, (number, start, mended) in chain.from_iterable(docs):
        repair_parse(doc)
        first = lengths[number]
        lengths[number] += len(doc)
        for token in doc:
            begin, end = token.idx, token.idx + len(token)
            yield (
                *(number, first + token.i, mended.text[begin:end], token.lemma_, token.pos_),
                *(token.dep_, first + token.head.i, token.tag_, str(token.morph)),
                *(start + mended.offsets[begin], start + mended.offsets[end - 1] + 1),
            )


def _passages(given: str, counts: Counter[str], skim: bool) -> list[tuple[int, str]]:
    found = list(prose_passages(given, counts))
    if not (skim and found and found[-1][0] >= LONG_ANSWER):
        return found
    start, last = found[-1]
    word = last.split()[-1]
    return [*(one for one in found if one[0] < OPENING), (start + last.rindex(word), word)]


def _batches(texts: Iterable[tuple[str, Any]]) -> Iterator[list[tuple[str, Any]]]:
    batch, characters = [], 0
    for text in texts:
        batch.append(text)
        characters += len(text[0])
        if len(batch) == _BATCH_SIZE or characters >= _BATCH_CHARACTERS:
            yield batch
            batch, characters = [], 0
    yield batch


class MatcherByKind:
    """Gives the ruler's own matches, but tries one-word rules only once on each kind of word.

    spaCy's attribute ruler otherwise takes a third of a parse.
    """

    def __init__(self, ruler: AttributeRuler) -> None:
        self._of_words, self._of_phrases = Matcher(ruler.vocab), Matcher(ruler.vocab)
        self._rules_by_kind: dict[tuple[int, int, int], list[int]] = {}
        for number, rule in enumerate(ruler.patterns):
            for pattern in cast(list[list[dict[str, Any]]], rule["patterns"]):
                one_word = len(pattern) == 1 and pattern[0].keys() <= _OF_ITS_KIND
                # The ruler finds a rule again by this name.
                (self._of_words if one_word else self._of_phrases).add(str(number), [pattern])

    def __call__(self, doc: Doc, **_: bool) -> list[tuple[int, int, int]]:
        matches = _matches(self._of_phrases, doc)
        for word in doc:
            kind = word.orth, word.tag, word.dep
            if kind not in self._rules_by_kind:
                found = _matches(self._of_words, doc[word.i : word.i + 1])
                self._rules_by_kind[kind] = [rule for rule, _, _ in found]
            matches += [(rule, word.i, word.i + 1) for rule in self._rules_by_kind[kind]]
        return matches


def _matches(matcher: Matcher, words: Doc | Span) -> list[tuple[int, int, int]]:
    # A matcher with no patterns warns.
    return matcher(words, allow_missing=True) if len(matcher) else []


def count_not_english(tokens: pl.DataFrame) -> int:
    """Count the dialogues whose prose is mostly in another script or another language's words.

    A lack of English words is not enough, since terse chats and pasted logs have few too.
    """
    word = pl.col("text")
    letters, latin = (word.str.count_matches(kind).sum() for kind in (r"\p{L}", r"\p{Latin}"))
    # Single letters are stop words of many languages, and also names of flags and variables.
    words = word.filter(word.str.contains(r"^\p{L}{2,}$"))
    english = words.str.to_lowercase().is_in(list(STOP_WORDS)).sum()
    dialogues = tokens.group_by(DIALOGUE_KEY).agg(
        other_script=latin < letters / 2, words=words, english=english
    )
    doubtful = dialogues.filter(
        ~pl.col("other_script"), pl.col("english") < _SURELY_ENGLISH * pl.col("words").list.len()
    )
    foreign = sum(_is_foreign(*row) for row in doubtful.select("words", "english").iter_rows())
    return int(dialogues["other_script"].sum()) + foreign


def _is_foreign(words: list[str], english: int) -> bool:
    """Tell whether one other language's stop words, with accented words, outnumber English's."""
    counts = Counter(word for word in map(str.lower, words) if word not in STOP_WORDS)
    # With a capital, it may be a name.
    accented = {word for word in words if word.islower() and not word.isascii()}
    for stop_words in _other_stop_words():
        found = accented | (counts.keys() & stop_words)
        uses = sum(counts[word] for word in found)
        # Commands and flags, as in "du" and "ls -la", are often two letters long.
        longer = sum(len(word) > 2 for word in found)
        if longer >= _FEWEST_WORDS and uses > max(english, _LEAST_SHARE * len(words)):
            return True
    return False


@cache
def _other_stop_words() -> list[set[str]]:
    """Give spaCy's list for each language. Importing them would compile every tokenizer too."""
    files = sorted(Path(spacy.lang.__path__[0]).glob("*/stop_words.py"))
    return [set(runpy.run_path(str(file))["STOP_WORDS"]) for file in files]

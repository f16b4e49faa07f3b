"""tokens, mentions -> subnodes: each tree pruned, and merged into entities, actions, attributes."""

from collections import Counter
from collections.abc import Iterator, Mapping

import polars as pl

from dialogcore.storage.schemas import DIALOGUE_KEY
from dialogcore.storage.tables import from_rows
from pdc.graph.contrasts import numerals
from pdc.graph.settings import GraphSettings, StepResult
from pdc.graph.trees import EMPTY_ADJECTIVES, Phrase, Utterance, Word, dialogue_trees, noun_phrase

# Words about the asking and telling, not about the scene. They would join any turn to any other.
_EMPTY_NOUNS = frozenset({
    "bit", "kind", "lot", "one", "ones", "part", "point", "sort", "stuff", "thing", "time",
    "type", "way",
})  # fmt: skip
_EMPTY_VERBS = frozenset({
    "appear", "be", "believe", "do", "guess", "happen", "have", "know", "let", "mean", "need",
    "see", "seem", "tell", "think", "try", "want",
})  # fmt: skip
# These mean little alone, and their vectors lie close to one another's.
_LIGHT_VERBS = frozenset({"come", "get", "give", "go", "keep", "make", "take"})
_PLACE_ADVERBS = frozenset({
    "alone", "downstairs", "indoors", "inside", "outdoors", "outside", "together", "upstairs",
})  # fmt: skip


def find_subnodes(
    tokens: pl.DataFrame, mentions: pl.DataFrame, settings: GraphSettings
) -> StepResult:
    columns = [*DIALOGUE_KEY, "turn", "role", "token", "antecedent_text", "antecedent_lemma"]
    antecedents = {row[:5]: Phrase(*row[5:]) for row in mentions.select(columns).iter_rows()}
    counts: Counter[str] = Counter()
    rows: list[tuple] = []
    for key, utterances in dialogue_trees(tokens):
        first_row = len(rows)
        for words in utterances:
            place = (*key, words[0].turn, words[0].role)
            resolved = {word: antecedents.get((*place, word.token)) for word in words}
            phrases = phrases_of(words, resolved, settings, counts)
            for head, kind, phrase in phrases:
                number = len(rows) - first_row
                rows.append((*place, number, phrase.text, kind, phrase.lemma, head.token))
            counts["utterances_pruned_whole"] += not phrases
    used = {"semantics": settings.semantics, "stop_words": list(settings.stop_words or ())}
    return StepResult({"subnodes": from_rows("subnodes", rows)}, counts, used)


def phrases_of(
    words: Utterance,
    resolved: Mapping[Word, Phrase | None],
    settings: GraphSettings,
    counts: Counter[str] | None = None,
) -> list[tuple[Word, str, Phrase]]:
    """Give the head word, kind and phrase of each of an utterance's distinct sub-nodes.

    `resolved` has the antecedents of its pronouns. What is left out is added to `counts`.
    """
    is_global = settings.semantics == "global"
    found = _whole_utterance(words, resolved) if is_global else _phrases(words, resolved, settings)
    distinct: dict[str, tuple[Word, str, Phrase]] = {}
    for head, kind, phrase in found:
        # Coverage counts distinct sub-nodes, so "he ... his" is one.
        if phrase.lemma not in distinct:
            distinct[phrase.lemma] = head, kind, phrase
        elif counts is not None:
            counts["phrases_repeated_in_utterance"] += 1
    return list(distinct.values())


def _whole_utterance(
    words: Utterance, resolved: Mapping[Word, Phrase | None]
) -> Iterator[tuple[Word, str, Phrase]]:
    texts = [(resolved.get(word) or word).text for word in words]
    spelled = (text.lower() for text in texts if _is_spelled(text))
    yield words[0], "utterance", Phrase(" ".join(texts), " ".join(spelled))


def _phrases(
    words: Utterance, resolved: Mapping[Word, Phrase | None], settings: GraphSettings
) -> Iterator[tuple[Word, str, Phrase]]:
    stop_words = frozenset(settings.stop_words or ())
    empty_nouns = _EMPTY_NOUNS | stop_words
    attributes = {word: _with_shades(word) for word in words if _is_attribute(word)}
    merged = {word for phrase in attributes.values() for word in phrase[1:]}
    entities = {}
    # A head follows its modifiers, so from the right no phrase is gathered twice.
    for word in reversed(words):
        is_noun = word.pos in ("NOUN", "PROPN") and word.lemma.lower() not in empty_nouns
        if is_noun and word not in merged:
            entities[word] = noun_phrase(word)
            merged.update(entities[word][1:])
    numbers = {}
    for start, end, digits in numerals([word.text.lower() for word in words]):
        parts = words[start:end]
        in_entity = any(word in merged or len(entities.get(word, ())) > 1 for word in parts)
        if not in_entity and any(word.pos == "NUM" for word in parts):
            numbers[parts[-1]] = Phrase(Phrase.of(parts).text.replace(" - ", "-"), digits)
            merged.update(parts[:-1])
    for word in words:
        if antecedent := resolved.get(word):
            if antecedent.lemma not in empty_nouns:
                yield word, "entity", antecedent
        elif word in merged or word.lemma.lower() in stop_words or not _is_spelled(word.text):
            continue
        elif word in numbers:
            yield word, "attribute", numbers[word]
        elif word in entities:
            yield word, "entity", Phrase.of(entities[word])
        elif action := _action(word):
            yield word, "action", action
        elif word in attributes:
            yield word, "attribute", Phrase.of(attributes[word])


def _is_spelled(text: str) -> bool:
    return any(map(str.isalnum, text))


def _with_shades(attribute: Word) -> list[Word]:
    """Give an attribute with the adjectives that modify it, as in "light brown"."""
    shades = (child for child in attribute.children if child.dep == "amod")
    return [attribute, *filter(_is_attribute, shades)]


def _action(verb: Word) -> Phrase | None:
    lemma = verb.lemma.lower()
    if verb.pos != "VERB" or verb.dep in ("aux", "auxpass") or lemma in _EMPTY_VERBS:
        return None
    if lemma == "look" and _is_hedge(verb):
        return None
    particles = [child for child in verb.children if child.dep == "prt"]
    phrase = Phrase.of([verb, *particles])
    # A particle's vector would liken "put down" to "wake up", so it stays out of the lemma.
    # With a light verb it makes one idiom, "get_up", which has no vector and matches only itself.
    if lemma in _LIGHT_VERBS:
        return Phrase(phrase.text, phrase.lemma.replace(" ", "_")) if particles else None
    return Phrase(phrase.text, lemma)


def _is_hedge(look: Word) -> bool:
    """Match "looks like a kitchen" and "looks happy", but not "looks at the door"."""
    return any(
        child.dep in ("acomp", "xcomp")
        or "like" in (near.text.lower() for near in (child, *child.children))
        for child in look.children
    )


def _is_attribute(word: Word) -> bool:
    lemma = word.lemma.lower()
    if word.pos == "ADJ":
        return lemma not in EMPTY_ADJECTIVES
    return word.pos == "NUM" or (word.pos == "ADV" and lemma in _PLACE_ADVERBS)

"""Telling an "it" that refers to no noun ("it looks like rain") from one that names a thing."""

from collections.abc import Sequence

from pdc.coreference.analysis import analyzer
from pdc.coreference.candidates import is_animate
from pdc.coreference.resolution import Token, sentence_of

_IMPRESSIONS = {"appear", "feel", "look", "seem", "sound"}
_WEATHER = {"depend", "drizzle", "matter", "rain", "sleet", "snow"}
_TIMES = {
    "afternoon", "day", "daylight", "daytime", "evening", "morning", "night", "nighttime", "summer",
    "sunny", "time", "winter",
}  # fmt: skip
_JUDGEMENTS = {
    "apparent", "clear", "difficult", "easy", "hard", "impossible", "likely", "obvious", "possible",
    "safe", "tough", "unclear",
}  # fmt: skip
_CLAUSES = {"advcl", "ccomp", "csubj", "xcomp"}
_AMBIENT = {
    "afternoon", "cloudy", "daylight", "daytime", "drizzle", "evening", "foggy", "morning", "night",
    "nighttime", "overcast", "rain", "rainy", "sunny", "windy",
}  # fmt: skip


def is_dummy(it: Token, earlier_words: Sequence[str] = ()) -> bool:
    """Tell whether "it" or "its" is pleonastic.

    coreferee's own test rejects every "it seems to be ...", and misses "it looks like ...".
    """
    before = [*earlier_words, *(token.lower_ for token in it.doc[max(it.i - 3, 0) : it.i])][-3:]
    if it.lower_ == "its":
        # Not followed by its noun, "its" is "it's" as people type it, and the parse is no guide.
        after = it.doc[min(it.i + 1, len(it.doc) - 1)]
        return after.pos_ not in ("NOUN", "ADJ") or after.lemma_ in _JUDGEMENTS
    if it.lower_ != "it":
        return False
    if _closes_a_list(it, before):
        return True
    if it.dep_ not in ("nsubj", "nsubjpass"):
        return False
    verb = it.head
    if verb.lemma_ in _IMPRESSIONS:
        return _gives_an_impression(verb)
    if verb.lemma_ == "be":
        return _introduces(verb)
    return verb.lemma_ in _WEATHER or (verb.lemma_ == "go" and "how" in before)


def _closes_a_list(it: Token, before: list[str]) -> bool:
    """Match "it" as in "that's about it"."""
    return (it.dep_ == "attr" or before[-1:] in (["about"], ["much"])) and (
        it.head.lemma_ == "be" or "that" in before or "much" in before
    )


def _gives_an_impression(verb: Token) -> bool:
    """Match "it seems that he left", but not "it seems empty" or "it looks like a mug"."""
    for child in verb.rights:
        if child.dep_ in ("acomp", "oprd"):
            return child.lemma_ in _JUDGEMENTS
        if child.dep_ == "xcomp":
            return child.lemma_ == "be" and _introduces(child)
        if child.dep_ == "prep" and child.lower_ == "like":
            return not any(_is_a_kind_of_thing(noun) for noun in child.rights)
    return True


def _is_a_kind_of_thing(noun: Token) -> bool:
    return noun.dep_ == "pobj" and not any(word.lower_ == "the" for word in noun.lefts)


def _introduces(be: Token) -> bool:
    """Match "it is hard to tell", "it is night" and "it is just the two of them"."""
    has_clause = any(child.dep_ in _CLAUSES and child.tag_ != "VBG" for child in be.rights)
    if any(child.lemma_ == "time" for child in be.lefts):
        return True
    for child in be.rights:
        if child.lemma_ in _TIMES or child.lower_ in ("just", "only"):
            return True
        if child.dep_ == "acomp":
            return child.lemma_ in _JUDGEMENTS and (
                has_clause or bool(child.rights) or child.lemma_ != "clear"
            )
        if child.dep_ == "attr":
            picked_out = any(
                word.lower_ in ("just", "only", "same") or word.dep_ == "poss"
                for word in child.lefts
            )
            return picked_out or child.tag_ == "PRP"
    return False


def is_ambient(it: Token, predicate: Token) -> bool:
    """Tell whether "it" is about the weather or the time, as in "is it daytime?"."""
    return it.lower_ == "it" and it.dep_ == "nsubj" and predicate.lemma_.lower() in _AMBIENT


def is_echo(it: Token) -> bool:
    """Tell whether "it" repeats the question's own, as in "yes, it is"."""
    complements = (word for word in it.head.rights if word.dep_ not in ("punct", "neg"))
    return (
        it.lower_ == "it" and it.head.lemma_ == "be" and it.head.i > it.i and not any(complements)
    )


def opens_gap(token: Token) -> bool:
    """Tell whether the token asks who or what did something."""
    if token.tag_ != "WP" or token.head.dep_ == "relcl":
        return False
    asks_for_agent = token.dep_ == "nsubj" and token.head.lemma_ not in ("be", "happen")
    if token.lower_ != "who" and not asks_for_agent:
        return False
    return any(word.text == "?" for word in sentence_of(token)[1][-1:])


def fills_gap(it: Token, question_word: str) -> bool:
    """Tell whether "it" is the subject of "be" and a noun that could answer the question.

    In "Who broke the vase? Was it the dog?", it stands for the question's gap, not for the vase.
    """
    if it.lower_ != "it" or it.dep_ != "nsubj" or it.head.lemma_ != "be":
        return False
    for noun in it.head.rights:
        if noun.dep_ == "attr":
            if noun.pos_ in ("PROPN", "PRON") or analyzer().is_person(noun):
                return True
            definite = any(word.lower_ == "the" or word.dep_ == "poss" for word in noun.lefts)
            return definite and (question_word != "who" or is_animate(noun))
    return False

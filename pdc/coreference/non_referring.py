"""Uses of "it" that never refer to an earlier noun, so that the ranker offers them none."""

from pdc.coreference.analysis import analyzer
from pdc.coreference.candidates import is_animate
from pdc.coreference.features import sentence_of
from pdc.coreference.tokens import Token

_AMBIENT = {
    "afternoon", "cloudy", "daylight", "daytime", "drizzle", "evening", "foggy", "morning", "night",
    "nighttime", "overcast", "rain", "rainy", "sunny", "windy",
}  # fmt: skip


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

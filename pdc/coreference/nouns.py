"""Which nouns and groups of nouns a pronoun could refer to."""

from pdc.coreference.analysis import analyzer
from pdc.coreference.people import SOMEONE
from pdc.coreference.tokens import Token

# A longer list is a topic, and no phrase that a pronoun could stand for.
_LARGEST_GROUP = 12
_GREETINGS = {
    "bye", "cheers", "congrats", "congratulations", "dear", "hello", "hey", "hi", "oh", "sorry",
    "thanks", "wow", "yeah", "yes",
}  # fmt: skip
# Alone, these are adjectives that the tagger took for nouns.
_COLORS = {
    "black", "blue", "brown", "gray", "green", "grey", "pink", "red", "tan", "white", "yellow",
}  # fmt: skip
# The tagger takes these for nouns too. "gon" is the first half of "gonna".
_INTERJECTIONS = _GREETINGS | {
    "aww", "btw", "gon", "haha", "kudos", "lol", "ok", "okay", "yep", "yup",
}  # fmt: skip


def mentions_ending_at(token: Token) -> list[list[Token]]:
    """Give the noun that this token is, if any, and the group of nouns that it completes."""
    if token.pos_ not in ("NOUN", "PROPN") and token.lower_ not in SOMEONE:
        return []
    if token.lower_ in _INTERJECTIONS:
        return []
    if not (analyzer().is_noun(token) or _is_misparsed_subject(token)) or _is_vocative(token):
        return []
    if token.lower_ in _COLORS and not any(
        word.dep_ == "det" and word.i == token.i - 1 for word in token.lefts
    ):
        return []
    group = analyzer().group_ending_at(token)
    if len(group) > _LARGEST_GROUP:
        return [[token]]
    members = [noun for noun in group if noun.dep_ != "appos" and not _is_title(noun)]
    return [[token], members] if len(members) > 1 else [[token]]


def _is_misparsed_subject(noun: Token) -> bool:
    """Match "bus" in "is the bus red?", which the parser often reads as about a "bus red"."""
    if noun.dep_ not in ("compound", "npadvmod"):
        return False
    after = noun.doc[noun.head.i + 1 : noun.head.i + 2]
    ends_question = all(token.lower_ in ("?", "or") for token in after)
    return noun.head.i > noun.i and (
        noun.head.pos_ not in ("NOUN", "PROPN")
        or (ends_question and noun.doc[0].lemma_ == "be" and noun.doc[1].lower_ == "the")
    )


def _is_title(noun: Token) -> bool:
    """Match "botanist" in "botanist Ann Reed", which the parser may take for one more person."""
    after = noun.doc[noun.i + 1 : noun.i + 2]
    return noun.pos_ == "NOUN" and any(token.pos_ == "PROPN" for token in after)


def _is_vocative(name: Token) -> bool:
    """Tell whether a name addresses someone, as in "Ann, can you help?" or "Thanks, Ann!"."""
    if name.pos_ != "PROPN" or name.temp_dependent_siblings or name.temp_governing_sibling:
        return False
    doc, first = name.doc, name.i
    while first and first > name.i - 3 and doc[first - 1].pos_ == "PROPN":
        first -= 1
    before = doc[first - 1].lower_ if first else "."
    after = [token.lower_ for token in doc[name.i + 1 : name.i + 7]] or ["."]
    if after[0] not in (",", ".", "!", "?", ":", "-"):
        return False
    if before in _GREETINGS or doc[first].lower_ in _GREETINGS:
        return True
    if before in (".", "!", "?"):
        subjects = [t for t in name.head.children if t.dep_ == "nsubj" and t is not name]
        return after[0] in (",", ":") and (
            bool(subjects) or name.dep_ != "nsubj" or name.head.tag_ == "VB"
        )
    if before != "," or first < 2:
        return False
    # "my sister, Ann" and "Yes, Ann." name someone; "Good idea, Ann!" does not.
    described = doc[first - 2]
    return not (analyzer().is_person(described) or described.pos_ == "PROPN")

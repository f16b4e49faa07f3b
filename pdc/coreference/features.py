"""What the ranker sees of a pronoun on its own, and of a candidate on its own."""

from pdc.coreference.analysis import analyzer, is_hypothetical
from pdc.coreference.candidates import (
    PRONOUN_CLASSES,
    Candidate,
    is_plural,
    pronoun_class,
)
from pdc.coreference.dummy_it import is_dummy
from pdc.coreference.network import Features
from pdc.coreference.people import PEOPLE, PETS, SOMEONE, gender_of
from pdc.coreference.salience import FRAME_NOUNS
from pdc.coreference.similarity import Similarity
from pdc.coreference.tokens import Token

CONTENT_POS = ("NOUN", "PROPN", "ADJ", "VERB")
SUBJECTS = ("nsubj", "nsubjpass")
_COMPLEMENTS = ("acomp", "attr", "oprd", "dobj", "advmod", "npadvmod", "xcomp", "ccomp", "prep")
_NEGATIONS = {"no", "not", "n't", "nope", "none", "never", "0", "nothing", "without"}
_SENTENCE_REACH = 30


def role(token: Token) -> str:
    """Give the dependency label, which the members of a list share."""
    return (token.temp_governing_sibling or token).dep_


def sentence_of(token: Token) -> tuple[list[Token], list[Token]]:
    """Give the nearby words of the token's sentence: those before it, and those after it."""
    before = token.doc[max(token.i - _SENTENCE_REACH, 0) : token.i]
    after = token.doc[token.i + 1 : token.i + _SENTENCE_REACH]
    start = max((n for n, word in enumerate(before, start=1) if word.tag_ == "."), default=0)
    end = next((n for n, word in enumerate(after, start=1) if word.tag_ == "."), len(after))
    return before[start:], after[:end]


def predicate_of(pronoun: Token) -> Token:
    """Give the word that says most about the referent: "ripe" in "does it look ripe?"."""
    word = pronoun.head
    if pronoun.lower_ == "its" and is_dummy(pronoun):
        # This is "it's" as people type it.
        return next((w for w in sentence_of(pronoun)[1] if w.pos_ in CONTENT_POS), word)
    if pronoun.dep_ == "pobj":
        return word.head
    if pronoun.dep_ not in SUBJECTS:
        return word
    for _ in range(3):
        if word.lemma_ not in ("be", "look", "seem", "appear", "have", "like", "feel", "in", "on"):
            break
        options = [
            child
            for child in word.rights + word.lefts
            if child.dep_ in (*_COMPLEMENTS, "pobj") and child is not pronoun
        ]
        if not options:
            break
        word = min(options, key=lambda option: option.pos_ in ("ADV", "PRON", "SCONJ"))
    return word


def pronoun_features(pronoun: Token, predicate: Token, similarity: Similarity) -> Features:
    """Give the features that a pronoun has for every candidate."""
    names = ["bias", *_pronoun_facts(pronoun, predicate)]
    features = {f"pronoun.{name}": 1.0 for name in names}
    return features | similarity.classes(predicate.lemma_.lower(), "predicate")


def _pronoun_facts(pronoun: Token, predicate: Token) -> list[str]:
    kind = PRONOUN_CLASSES[pronoun_class(pronoun)]
    before, after = sentence_of(pronoun)
    verb = pronoun.head
    names = [f"class={kind}", f"form={pronoun.lower_}", f"role={role(pronoun)}"]
    names += [f"predicate_pos={predicate.pos_}", f"verb_role={verb.dep_}"]
    if after and after[-1].text == "?":
        names.append("in_question")
    if len(after) <= 3:
        names.append("near_end")
    if kind == "they" and pronoun.dep_ in SUBJECTS:
        names.append(f"verb_tag={predicate.tag_}")
    if kind != "it":
        return names
    names += [f"verb={verb.lemma_.lower()}", f"predicate={predicate.lemma_.lower()}"]
    names += [f"predicate_has={child.dep_}" for child in predicate.children]
    names += [f"verb_has={child.dep_}" for child in verb.rights if child is not pronoun]
    names += [f"determiner={word.lower_}" for word in predicate.lefts if word.dep_ == "det"]
    names += [f"next={word.lemma_.lower()}" for word in after[:4]]
    names += [f"previous={word.lemma_.lower()}" for word in before[-3:]]
    if is_dummy(pronoun):
        names.append("dummy")
    if pronoun.dep_ in SUBJECTS and any(
        child.dep_ in ("xcomp", "ccomp", "advcl") and child.i > predicate.i
        for child in verb.rights + predicate.rights
    ):
        names.append("clause_follows")
    return names


def candidate_features(candidate: Candidate, similarity: Similarity) -> Features:
    """Give the features that a candidate has for every pronoun."""
    rules, noun = analyzer(), candidate.nouns[0]
    lemma = noun.lemma_.lower()
    before, after = sentence_of(noun)
    children = noun.children
    governor = noun.head.head if noun.dep_ == "pobj" else noun.head
    existential = any(word.dep_ == "expl" or word.lower_ == "there" for word in before[-6:])
    flags = {
        "plural": is_plural(candidate.nouns),
        "group": len(candidate.nouns) > 1,
        "in_list": bool(noun.temp_governing_sibling or noun.temp_dependent_siblings),
        "name": noun.pos_ == "PROPN",
        "person": rules.is_person(noun),
        "everyday_person": lemma in PEOPLE,
        "maybe_person": lemma in rules.person_words,
        "gendered": gender_of(lemma) is not None,
        "someone": lemma in SOMEONE,
        "animal": lemma in rules.animal_words and lemma not in PEOPLE,
        "pet": lemma in PETS,
        "frame": lemma in FRAME_NOUNS,
        "picture": lemma in ("image", "photo", "photograph", "pic", "picture"),
        "hypothetical": is_hypothetical(noun),
        "negated": any(word.lower_ in _NEGATIONS for word in before[-6:]),
        "in_question": bool(after) and after[-1].text == "?",
        "in_opening": candidate.position.utterance == 0,
        "first_mention": candidate.is_first,
        "first_noun": not any(
            word.pos_ in ("NOUN", "PROPN") and word.head is not noun for word in before
        ),
        "below_noun": noun.dep_ == "pobj" and governor.pos_ in ("NOUN", "PROPN"),
        "existential": existential,
        "predicative": governor.lemma_ == "be"
        and role(noun) in ("attr", "acomp")
        and not existential,
        "said_of_pronoun": role(noun) == "attr"
        and any(w.tag_ in ("PRP", "DT") for w in governor.children),
        "ends_be_question": bool(before)
        and before[0].lemma_ == "be"
        and not existential
        and len(after) == 1,
        "after_opening_verb": _follows_opening_verb(before),
        "quantified": any(word.lower_ == "many" for word in noun.lefts),
        "after_wh_word": any(word.tag_ in ("WDT", "WP") for word in before[-3:]),
        "placeholder": lemma in ("one", "thing", "lot", "kind", "type", "sort", "bit"),
        "exclaimed": noun.dep_ == "ROOT" and bool(after) and after[0].text in ("!", ","),
        "has_of": any(child.lower_ == "of" for child in children),
        "described": any(child.dep_ in ("amod", "compound") for child in children),
        "has_clause": any(child.dep_ in ("acl", "relcl") for child in children),
    }
    names = [name for name, holds in flags.items() if holds] + [f"role={role(noun)}"]
    determiners = [child for child in children if child.dep_ in ("det", "poss", "nummod")]
    names += [f"determiner={d.lemma_.lower() if d.dep_ == 'det' else d.dep_}" for d in determiners]
    if noun.dep_ == "pobj":
        names.append(f"preposition={noun.head.lower_}")
    elif governor.lemma_ in ("be", "have", "see"):
        names.append(f"verb={governor.lemma_}")
    return {f"noun.{name}": 1.0 for name in names} | similarity.classes(lemma, "noun")


def _follows_opening_verb(before: list[Token]) -> bool:
    """Match "bus" in "what color is the bus?", which is the subject whatever the parser says."""
    rest = [
        word for word in before if word.pos_ not in ("DET", "ADJ", "NUM") and word.tag_ != "PRP$"
    ]
    opens = len(rest) == 1 or (1 < len(rest) < 6 and before[0].tag_.startswith("W"))
    return opens and rest[-1].lemma_ in ("be", "do")


def reply_polarity(doc: list[Token]) -> int:
    """Give -1 if an utterance starts by denying, 1 if it starts by agreeing, and otherwise 0."""
    if doc[0].lower_ in ("yes", "yeah", "yep", "yup", "sure"):
        return 1
    return -1 if any(token.lower_ in _NEGATIONS for token in doc[:3]) else 0

"""coreferee's analysis of nouns, coordination, agreement and binding, one utterance at a time."""

from functools import cache
from importlib.resources import files
from itertools import takewhile
from types import SimpleNamespace

from coreferee.data_model import Mention
from coreferee.lang.en.language_specific_rules import LanguageSpecificRulesAnalyzer

from pdc.coreference.resolution import Token, to_tokens
from pdc.graph.trees import Utterance

# Everyday words for people and pets overrule coreferee's lists, which hold rare senses too: there
# "man" and "pen" are animals, which "she" may mean, "dog" is male and "dish" is female.
MALE = frozenset({
    "boy", "boyfriend", "brother", "dad", "dude", "father", "fellow", "gentleman", "grandfather",
    "guy", "husband", "lad", "male", "man", "son", "uncle",
})  # fmt: skip
FEMALE = frozenset({
    "actress", "aunt", "daughter", "female", "gal", "girl", "girlfriend", "grandmother", "lady",
    "mom", "mother", "sister", "wife", "woman",
})  # fmt: skip
SOMEONE = frozenset({"somebody", "someone"})
PEOPLE = MALE | FEMALE | SOMEONE | {
    "adult", "baby", "character", "child", "couple", "individual", "kid", "people", "person",
    "subject",
}  # fmt: skip
PETS = frozenset({"animal", "bird", "cat", "dog", "horse", "kitten", "pet", "puppy"})
_LONGEST_NAME = 20


def gender_of(lemma: str) -> str | None:
    """Give a noun's gender, if it has one, as spaCy's morphology names it."""
    return "Masc" if lemma in MALE else "Fem" if lemma in FEMALE else None


class Analyzer(LanguageSpecificRulesAnalyzer):
    """coreferee's English rules. The two that recurse along a list of nouns are loops here."""

    def __init__(self) -> None:
        super().__init__()
        # coreferee's own loader takes a second, as it keeps these in lists and compares them.
        for language in ("en", "common"):
            for file in files("coreferee").joinpath("lang", language, "data").iterdir():
                if file.name.endswith(".dat"):
                    lines = map(str.strip, file.read_text("utf-8").splitlines())
                    entries = (line for line in lines if len(line) > 1 and line[0] != "#")
                    setattr(self, file.name.removesuffix(".dat"), frozenset(entries))
        self.exclusively_male_names = self.male_names - self.female_names
        self.exclusively_female_names = self.female_names - self.male_names

    def analyze(self, utterance: Utterance) -> list[Token]:
        """Give an utterance's tokens, with their coordination marked."""
        doc = to_tokens(utterance)
        for token in doc:
            children = token.word.children
            if (
                children
                and children[-1].token > token.i
                and token.pos_ in ("NOUN", "PROPN", "PRON")
            ):
                token.temp_dependent_siblings = tuple(self.get_dependent_siblings(token))
                for sibling in token.temp_dependent_siblings:
                    sibling.temp_governing_sibling = token
        return doc

    def get_dependent_siblings(self, token: Token) -> list[Token]:
        links = self.dependent_sibling_deps + self.conjunction_deps
        if token.dep_ in links:
            return []
        reached = [token]
        for member in reached:
            reached.extend(child for child in member.children if child.dep_ in links)
        token.temp_has_or_coordination = any(near.lemma_ in self.or_lemmas for near in reached)
        if not any(near.dep_ == "cc" for near in reached):
            return []
        siblings = (near for near in reached if near.dep_ in self.dependent_sibling_deps)
        return sorted(siblings, key=lambda sibling: sibling.i)

    def get_propn_subtree(self, token: Token) -> list[Token]:
        heads_a_name = token.dep_ in ("ROOT", *self.dependent_sibling_deps)
        if token.pos_ != "PROPN" or (not heads_a_name and token.head.pos_ == "PROPN"):
            return []

        def in_name(near: Token) -> bool:
            return near.pos_ == "PROPN" and token in near.ancestors

        before = takewhile(in_name, token.doc[max(token.i - _LONGEST_NAME, 0) : token.i][::-1])
        after = takewhile(in_name, token.doc[token.i + 1 : token.i + _LONGEST_NAME])
        return [*reversed(list(before)), token, *after]

    def is_noun(self, token: Token) -> bool:
        if token.lower_ in SOMEONE:
            return True
        return token.pos_ in ("NOUN", "PROPN") and self.is_independent_noun(token)

    def group_ending_at(self, last: Token) -> list[Token]:
        """Give the nouns joined by "and" whose last member is this one, or none."""
        first = last.temp_governing_sibling
        if first is None or first.temp_dependent_siblings[-1] is not last:
            return []
        members = [first, *first.temp_dependent_siblings]
        joined = self.is_involved_in_non_or_conjunction(first) and all(map(self.is_noun, members))
        return members if joined else []

    def is_person(self, noun: Token) -> bool:
        lemma = noun.lemma_.lower()
        if lemma in PEOPLE or lemma in self.exclusively_person_words:
            return True
        return noun.tag_ == "NNP" and (
            noun.lemma_ in self.male_names or noun.lemma_ in self.female_names
        )

    def agreement(self, nouns: list[Token], pronoun: Token) -> int:
        """Give 0 if number or gender rules the pair out, 1 if it is unlikely, and otherwise 2."""
        # coreferee looks for the nouns in the pronoun's document, and reads only its morphology.
        moved = SimpleNamespace(doc=nouns[0].doc, morph=pronoun.morph)
        mention = SimpleNamespace(root_index=nouns[0].i, token_indexes=nouns)
        return self.is_potential_anaphoric_pair(mention, moved, False)

    def is_bound(self, earlier: Token, pronoun: Token) -> bool:
        """Tell whether both are arguments of one verb, and so can't corefer: "he hugs him"."""
        if earlier.doc is not pronoun.doc or self.is_reflexive_anaphor(pronoun):
            return False
        if earlier.dep_ == "nsubj":
            # coreferee would also part "he" from "him" in "he puts it behind him".
            return pronoun.dep_ in ("dobj", "dative") and earlier.head is pronoun.head
        return pronoun.dep_ in ("dobj", "pobj") and self.is_potential_reflexive_pair(
            Mention(earlier), pronoun
        )


analyzer = cache(Analyzer)


def is_hypothetical(noun: Token) -> bool:
    """Tell whether a noun introduces no entity, as in "no pets" or "a man or a woman"."""
    first = noun.temp_governing_sibling or noun
    return first.temp_has_or_coordination or any(
        word.lower_ in ("no", "any", "many") for word in noun.lefts
    )

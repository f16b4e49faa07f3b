"""Everyday words for people and pets. They overrule coreferee's lists, which hold rare senses too.

There "man" and "pen" are animals, which "she" may mean, "dog" is male and "dish" is female.
"""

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


def gender_of(lemma: str) -> str | None:
    """Give a noun's gender, if it has one, as spaCy's morphology names it."""
    return "Masc" if lemma in MALE else "Fem" if lemma in FEMALE else None

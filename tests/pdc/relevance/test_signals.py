"""The index against a plain loop, and the rules that read a message's words."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dialogcore.text.vectors import spacy_vectors
from pdc.relevance.ellipsis import list_strength, picked_item
from pdc.relevance.messages import ParsedMessage
from pdc.relevance.speakers import Speakers
from pdc.relevance.terms import TermIndex, Vocabulary
from pdc.relevance.words import content_words, stem

PHRASES = st.lists(st.sampled_from(["sofa", "couch", "red couch", "dog", "puppy", "red zorblat"]))


def plain_link(one, other, vectors):
    if one == other or "zorblat" in one + other:
        return float(one == other)
    cosine = vectors.n_similarity(one.split(), other.split())
    return cosine * (cosine >= 0.75)


@given(st.lists(PHRASES, min_size=2, max_size=5), PHRASES)
def test_the_index_gives_each_turns_best_link(turns, wanted):
    vectors = spacy_vectors("en_core_web_lg")
    index = TermIndex(Vocabulary(vectors, threshold=0.75))
    for phrases in turns:
        index.add(phrases)
    found = index.matches(np.array(index.vocabulary.ids(wanted), int), 1, len(turns))
    expected = [
        max((100 * plain_link(one, other, vectors) for other in phrases), default=0)
        for one in wanted
        for phrases in turns[1:]
    ]
    assert found.ravel().tolist() == pytest.approx(expected, abs=1.1)


def test_words_match_by_stem_fully_and_by_meaning_in_part():
    index = TermIndex(Vocabulary(spacy_vectors("en_core_web_lg")))
    for word in ("adopt", "foster", "kettle"):
        index.add([word])
    same, like, unlike = index.matches(np.array(index.vocabulary.ids(["adoption"])), 0, 3)[0]
    assert same == 100 > 50 > like > unlike == 0


@pytest.mark.parametrize(
    ("asked", "said"),
    [
        ("retry_upload", "Call `retryUpload(file)` twice."),
        ("retry upload", "```js\nfunction retryUpload() {}\n```"),
        ("mossgate.test", "See https://docs.mossgate.test/a?b=1."),
        ("Lukasz Bjorn Jose", "Łukasz, Bjørn and Jose\u0301"),
        ("Is May in the US?", "May lives in the US."),
        ("buy three mice", "I bought a mouse, no, 3."),
        ("2.10.1 for 1200", "v2.10.1 costs $1,200."),
    ],
)
def test_other_spellings_share_their_stems(asked, said):
    wanted = set(map(stem, content_words(asked)))
    assert len(wanted) >= 2
    assert wanted <= set(map(stem, content_words(said)))


def test_function_words_fillers_and_transcribers_marks_are_no_content():
    assert content_words("Will you? Um {vocalsound} , it 's us , yeah , I DON'T , isn 't") == []


@pytest.mark.parametrize(
    ("text", "item"),
    [
        ("I prefer the latter.", "the latter"),
        ("What about the last?", "the last"),
        ("Expand on step 4", "step 4"),
        ("Is the second recipe vegan?", "the second recipe"),
        ("What did we eat last week?", None),
        ("It broke for the second time.", None),
        ("Who was the first president?", None),
        ("Wait a second.", None),
        ("Tea or coffee? I prefer the latter.", None),
        ("I saw oak, ash and elm. The second one was ill.", None),
        ("Step 1: unplug it.", None),
    ],
)
def test_picking_from_a_list(text, item):
    assert picked_item(text) == item


@pytest.mark.parametrize(
    ("text", "strength"),
    [
        ("Try:\n- oak\n- ash", 3),
        ("Either (1) wait or (2) leave.", 3),
        ("Oak, mountain ash and elm.", 2),
        ("oak , ash , or elm", 2),
        ("Oak or ash.", 1),
        ("Well, it costs 2.50 now.", 0),
    ],
)
def test_finding_a_list(text, strength):
    assert list_strength(text) == strength


def test_part_of_a_name_counts_only_with_its_capital():
    speakers = Speakers()
    for row, name in enumerate(["Carmen", "Garden Gnome"]):
        speakers.add(name, row)

    def named(text):
        return list(speakers.people(ParsedMessage(text, text.lower().split()), None).named)

    assert named("the car in the garden") == []
    assert named("ask carmen") == named("ask Carm") == [0]
    assert named("ask Gnome") == [1]
    speakers.add("Intern A", 2)
    speakers.add("Intern B", 3)
    assert named("did intern b agree") == [3]
    said = ParsedMessage("Is Carm's car here, Gnome?", ["carm", "car", "gnome"])
    assert speakers.people(said, None).without_names(said.text) == "Is  car here?"

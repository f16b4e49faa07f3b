import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dialogcore.errors import TurnpathError
from pdc.coreference import ranker, similarity
from pdc.coreference.mentions import resolve_pronouns, start_dialogue
from pdc.coreference.ranker import load_network
from pdc.graph.settings import GraphSettings
from tests.pdc.coreference.parses import parse
from tests.support import RULES, entry, rows_of, tables_of

RANKER = GraphSettings(resolver="ranker")
STEPS = ["tokens", "mentions"]
CHAT = [
    ("Who is in the garage?", "A woman and a boy. They are fixing a bike."),
    ("Is it sunny?", "Yes, it is."),
    ("What does she hold?", "She holds a wrench and gives it to him."),
    ("Are there any boxes?", "Yes, they are on a shelf."),
]


def resolved(*turns):
    mentions = rows_of(turns, "mentions", settings=RANKER, steps=STEPS)
    return [(row["text"], row["antecedent_text"]) for row in mentions]


@pytest.fixture(scope="module")
def chat():
    return parse(CHAT)


def test_a_chat():
    assert resolved(*CHAT) == [
        ("They", "woman and boy"),
        *[("she", "woman"), ("She", "woman"), ("it", "wrench"), ("him", "boy")],
        ("they", "boxes"),
    ]


@pytest.mark.parametrize("resolver", ["ranker", "rules"])
@pytest.mark.parametrize(
    ("said", "asked", "antecedents"),
    [
        ("Halden Mills, a textile firm, promoted Ruth Okoye.", "She thanked us.", ["Ruth Okoye"]),
        ("Verrin Ltd sued Peter Lund.", "Did he pay?", ["Peter Lund"]),
        ("Mia called Jon.", "They both laughed.", []),
        ("A nurse called a pilot.", "Do they know each other?", []),
        ("Mia and Jon met a pilot.", "They both laughed.", ["Mia and Jon"]),
    ],
)
def test_a_firm_is_no_person_and_one_person_is_not_two(resolver, said, asked, antecedents):
    turns, chosen = [(said, None), (asked, None)], GraphSettings(resolver=resolver)
    found = rows_of(turns, "mentions", settings=chosen, steps=STEPS)
    assert [row["antecedent_text"] for row in found] == antecedents


def test_a_long_answer_resolves_its_own_pronouns_and_leaves_the_subject_in_mind():
    tips = "".join(f"- Buy tool{n} and part{n} from a shop.\n" for n in range(40))
    answer = f"Here are some ideas.\n{tips}- Ask a woman next door if she has a ladder."
    found = resolved(("My brother wants a shed.", answer), ("Can he do that alone?", None))
    assert found == [("she", "woman"), ("he", "brother")]


def test_a_newcomer_takes_the_pronoun_of_its_own_sentence():
    found = resolved(
        ("Who is on stage?", "A man is singing. He holds a guitar."),
        ("Does anyone join?", "A boy climbs up and he waves."),
    )
    assert found == [("He", "man"), ("he", "boy")]


@pytest.mark.parametrize(
    "question",
    [
        "James, can you show the map to Henry?",
        "Can you show Henry the map, James?",
        "Thanks, James! Where is Henry?",
        "Hi James, is Henry awake?",
    ],
)
def test_whoever_is_addressed_is_no_antecedent(question):
    assert resolved((question, "I will call him.")) == [("him", "Henry")]


def test_thanks_are_no_antecedent():
    assert resolved(("Thanks! I could not have won without them.", "Congrats! They helped.")) == []


def test_a_title_is_not_one_more_member_of_a_group():
    answer = "Major Tom Price and geologist Sir Hugh Lane were riding north when they saw a fire."
    ((_, group),) = resolved(("What happened?", answer))
    assert group.count(" and ") == 1
    assert "Price" in group
    assert "Lane" in group


@pytest.mark.parametrize(
    "turn",
    [
        ("Who chewed the slipper? Was it the puppy?", "No, it was not."),
        ("Who moved the ladder?", "It was Martha."),
        ("What dented the car? Was it the hail?", "Yes."),
        ("Is there a bench?", "It is hard to tell."),
        ("I see a kite. Is it daytime?", "Yes, it is."),
    ],
)
def test_an_it_that_names_no_earlier_noun_is_left_alone(turn):
    assert resolved(turn) == []


def test_a_question_about_who_does_not_silence_every_it():
    assert resolved(("Who bought the sofa? Is it comfortable?", "Very.")) == [("it", "sofa")]


def test_a_chain_keeps_its_noun_beyond_the_reach_of_other_nouns():
    turns = [("who is there ?", "an old man .")] + [("does he move ?", "yes , he walks .")] * 30
    assert resolved(*turns) == [("he", "old man")] * 60


def test_doubtful_mentions_are_dropped_and_counted():
    tables = tables_of(entry(CHAT), steps=["tokens"])
    turns, tokens = (pl.DataFrame(tables[name]) for name in ("turns", "tokens"))
    every = resolve_pronouns(turns, tokens, RANKER).tables["mentions"].to_pylist()
    assert all(RANKER.min_confidence <= row["confidence"] <= 1 for row in every)
    low, next_lowest = sorted(row["confidence"] for row in every)[:2]
    strict = GraphSettings(resolver="ranker", min_confidence=(low + next_lowest) / 2)
    result = resolve_pronouns(turns, tokens, strict)
    assert result.tables["mentions"].to_pylist() == [r for r in every if r["confidence"] > low]
    assert result.counts["pronouns_below_min_confidence"] == 1


def test_other_dialogues_of_the_shard_change_nothing():
    other = entry([("Is there a girl?", "Yes, she has a wrench and drops it.")], "A")
    both = tables_of(other, entry(CHAT), settings=RANKER, steps=STEPS)["mentions"].to_pylist()
    alone = rows_of(CHAT, "mentions", settings=RANKER, steps=STEPS)
    assert [row for row in both if row["dialogue_id"] == "V"] == alone


@pytest.mark.parametrize("chosen", [RANKER, RULES], ids=["ranker", "rules"])
@settings(max_examples=30, derandomize=True, deadline=None)
@given(steps=st.lists(st.tuples(st.integers(0, 7), st.integers(0, 7)), max_size=10))
def test_peek_gives_what_add_would_and_changes_nothing(chat, chosen, steps):
    peeking, plain = start_dialogue(chosen), start_dialogue(chosen)
    for peeked, added in steps:
        peeking.peek(chat[peeked])
        assert peeking.peek(chat[added]) == peeking.add(chat[added]) == plain.add(chat[added])


def test_the_candidates_of_a_pronoun_are_bounded(monkeypatch):
    sizes = []
    rank = ranker.RankerDiscourse.rank

    def counting(self, pronoun, features, candidates, pairs):
        sizes.append(len(candidates))
        return rank(self, pronoun, features, candidates, pairs)

    monkeypatch.setattr(ranker.RankerDiscourse, "rank", counting)
    (utterance,) = parse([("I like the box.", "")])
    discourse = start_dialogue(RANKER)
    for number in range(300):
        utterance[3].lemma = f"box{number}"
        discourse.add(utterance)
    discourse.add(parse([("Is it big?", "")])[0])
    assert 0 < sizes[0] <= ranker.MAX_ENTITIES


def test_a_model_without_vectors_still_resolves(chat, monkeypatch):
    def no_vectors(model):
        raise TurnpathError("no word vectors")

    monkeypatch.setattr(similarity, "spacy_vectors", no_vectors)
    discourse = ranker.RankerDiscourse(load_network(), similarity.Similarity("small"), 0.3)
    found = [resolution.phrase.text for resolution in discourse.resolve(chat)]
    assert found == ["woman and boy", "woman", "woman", "wrench", "boy", "boxes"]

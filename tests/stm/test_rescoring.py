import json
import random
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch

import turnpath
from dialogcore.errors import TurnpathError
from dialogcore.networks.likelihoods import TokenTree
from stm.config import ModelConfig, TrainingConfig
from stm.inference.ranking import ensemble_scores
from stm.model.folder import load_models, save_models
from stm.model.initialisation import from_trained
from stm.rescoring.rescorer import Rescorer
from stm.rescoring.training import fit_margin, fit_weight, passages
from stm.training import train
from tests.pdc.support import write_causal_model, write_gpt2
from tests.stm.support import HYBRID, corpus_of, no_vectors, sentence, small_config, untrained

ANSWERS = dict(zip("abcd", "pqrs", strict=True))
TUNING = TrainingConfig(language_model_steps=150, language_model_learning_rate=0.01)


@pytest.fixture(autouse=True)
def in_float32(monkeypatch):
    monkeypatch.setattr("dialogcore.runtime.devices.has_bfloat16", lambda device: False)


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    return write_causal_model(tmp_path_factory.mktemp("llama"), "llama", intermediate_size=128)


def riddles(count, seed):
    """The answer follows from the question, and shares no word with it."""
    rng = random.Random(seed)
    asked = ((rng.choice([*ANSWERS]), rng.sample([*ANSWERS.values()], 4)) for _ in range(count))
    return corpus_of([([q], offered, [offered.index(ANSWERS[q])]) for q, offered in asked])


def trained(llama, work, config=TUNING, **options):
    model = ModelConfig(name="tfidf", min_word_count=1, language_model=llama)
    return train(riddles(800, 0), riddles(40, 1), model, config, no_vectors, work, **options)


def information(rescorer, corpus):
    lists = [
        rescorer.shortlist(e, -np.arange(len(e.options)), corpus.texts) for e in corpus.examples
    ]
    return rescorer.mutual_information(lists, corpus.texts)


@pytest.mark.parametrize(("kind", "packs"), [("llama", True), ("gpt2", True), ("llama", False)])
@pytest.mark.parametrize(
    ("backgrounds", "blends"),
    [(["wb\n", "wc wc\nwa\n"], False), (["wc wc\nwa\n"] * 3, True), ([""], False)],
)
@torch.no_grad()
def test_mutual_information_is_what_the_plain_model_gives_each_alone(
    kind, packs, backgrounds, blends, tmp_path
):
    from transformers import AutoModelForCausalLM

    folder, rng = write_causal_model(tmp_path, kind), random.Random(0)
    rescorer = Rescorer(ModelConfig(language_model=folder, rescored_candidates=20))
    rescorer.backgrounds = list(map(rescorer.tokenizer.encode, backgrounds))
    rescorer.blends = blends
    plain = AutoModelForCausalLM.from_pretrained(folder).eval()

    def likelihood(before, reply):
        start, end = (rescorer.tokenizer.encode(text) for text in (before, reply + "\n"))
        log_p = plain(torch.tensor([start + end])).logits[0, len(start) - 1 : -1].log_softmax(1)
        return log_p[range(len(end)), end].sum().item()

    offered = ["", *(f"{n} {sentence(rng, n % 5 + 1)}" for n in range(19))]
    rescorer.model.can_pack = packs
    # Some replies are then known, and several contexts share a pass.
    information(rescorer, corpus_of([(["wb"], offered[::3], [0])]))
    _, found = information(
        rescorer, corpus_of([(["wc"], offered[:2], [0]), (["wa wb", "wc"], offered, [0])])
    )
    expected = [
        likelihood("Chat log\nwa wb\nwc\n", c)
        - np.mean([likelihood(f"Chat log\n{other}", c) for other in backgrounds])
        for c in offered
    ]
    assert np.ptp(expected) > 0.1
    np.testing.assert_allclose(found, expected, atol=1e-3)


def test_blended_contexts_end_together_see_only_themselves_and_share_a_replys_attention():
    tree = TokenTree([1], [[2, 3, 9], [4, 9]], [[5, 6], [5, 7, 8]])
    assert (tree.tokens, tree.positions) == ([1, 2, 3, 4, 9, 5, 7], [0, 1, 2, 2, 3, 4, 5])
    assert (tree.sources, tree.targets) == ([4, 5, 4, 5, 6], [5, 6, 5, 7, 8])
    assert tree.visible()[[2, 3, 5]].tolist() == [
        [1, 1, 1, 0, 0, 0, 0],
        [1, 0, 0, 1, 0, 0, 0],
        [1, 0.5, 0.5, 0.5, 1, 1, 0],
    ]


def test_a_saved_rescorer_blends_its_backgrounds_unless_it_is_of_format_2(llama, tmp_path):
    config, settings = ModelConfig(language_model=llama), tmp_path / "rescoring.json"
    Rescorer(config).save(tmp_path)
    assert Rescorer(config, tmp_path).blends
    stored = json.loads(settings.read_text())
    settings.write_text(json.dumps({key: stored[key] for key in ("weight", "backgrounds")}))
    assert not Rescorer(config, tmp_path).blends


def test_a_message_is_one_line_of_plain_text_and_a_long_context_keeps_its_end(llama):
    rescorer = Rescorer(ModelConfig(language_model=llama, max_words=20))
    broken, whole, marker, long = map(
        rescorer.line, ["wa\r\n wb", "wa wb", "<|endoftext|>", "z" * 99]
    )
    assert broken == whole
    assert rescorer.tokenizer.eos_token_id not in marker
    assert len(long) == 21
    context = [f"{n:09d}" for n in range(30)]
    corpus = corpus_of([(context, ["wa"], [0])])
    assert rescorer.context_lines(*corpus.examples, corpus.texts) == [
        *map(rescorer.line, context[:17:-1])
    ]


def test_a_profile_is_no_message(llama, encoder_folder):
    config = small_config(encoder_folder, **HYBRID, language_model=llama)
    corpus = corpus_of([(["wa"], ["wb"], [0])])
    corpus.examples[0].profile = json.dumps({"Term": "wc"})
    corpus, rescorer = corpus.with_chosen_turns(config), Rescorer(config)
    assert len(corpus.examples[0].context) == 2
    assert rescorer.context_lines(*corpus.examples, corpus.texts) == [rescorer.line("wa")]


def test_only_the_shortlist_trades_scores_and_equal_texts_still_tie(llama):
    rescorer = Rescorer(ModelConfig(language_model=llama, rescored_candidates=3))
    rescorer.weight = 1e6
    texts = ["wa", "wb wc", "q", "wa wa"]
    (added,) = information(
        Rescorer(ModelConfig(language_model=llama)), corpus_of([(["wa"], texts, [0])])
    )
    worst, middle, best, very_best = (texts[n] for n in added.argsort())
    corpus = corpus_of([(["wa"], [worst, middle, worst, best, very_best], [0])])
    (scores,) = rescorer.rescore(corpus, [np.array([9.0, 8, 9, 7, 6, 8.5])])
    assert scores.tolist() == [7, 8, 7, 9, 6, 8.5]


def test_the_language_model_reads_only_what_is_within_the_margin_and_new(llama):
    rescorer, tokens = Rescorer(ModelConfig(language_model=llama)), []
    rescorer.weight, rescorer.margin = 1e6, 1
    rescorer.model.embed.register_forward_pre_hook(lambda _, x: tokens.append(x[0].numel()))
    corpus = corpus_of([(["wa"], ["wa", "wb wc", "q"], [0])])

    def rescored(*scores):
        tokens.clear()
        return rescorer.rescore(corpus, [np.array(scores)])[0].tolist(), sum(tokens)

    assert rescored(9.0, 7, 6) == ([9, 7, 6], 0)
    (first, read), (second, read_again) = rescored(9.0, 8, 6), rescored(8.0, 9, 6)
    assert first == second and first[2] == 6
    assert 0 < read_again < read / 7


def test_the_margin_keeps_nearly_all_overturned_leads_and_needs_enough_of_them():
    overturned = [np.array([[lead, 0.0], [0, 200]]) for lead in range(1, 101)]
    upheld = [np.array([[500.0, 0], [0, 200]])] * 100
    assert fit_margin(overturned + upheld, 1) == 96
    assert fit_margin(overturned[:19] + upheld, 1) is fit_margin(overturned, 0) is None


def test_passages_hold_each_answer_of_a_conversation_once(llama):
    rescorer, chat = Rescorer(ModelConfig(language_model=llama)), [f"{n:039d}" for n in range(9)]
    corpus = corpus_of([(chat[:n], [chat[n], "wrong"], [0]) for n in range(1, 9)])
    corpus.examples = [replace(example, conversation=0) for example in corpus.examples]
    found = passages(rescorer, corpus.with_chosen_turns(rescorer.config))
    assert [rescorer.tokenizer.decode(tokens).split() for tokens in found] == [chat[5:], chat[1:5]]


@pytest.mark.parametrize(("second", "expected"), [(1, 0.5), (0, 0), (-1, 0)])
def test_the_fitted_weight_is_the_one_that_drew_the_answers(second, expected):
    rng = np.random.default_rng(0)
    features = [rng.normal(size=(rng.integers(1, 8), 2)) for _ in range(2000)]
    noisy = (own @ [2, second] + rng.gumbel(size=len(own)) for own in features)
    assert fit_weight(features, [x == x.max() for x in noisy]) == pytest.approx(expected, abs=0.05)


def test_it_learns_what_the_network_cannot_and_is_stored_with_it(llama, tmp_path):
    source = shutil.copytree(llama, tmp_path / "source")
    model, unseen = trained(str(source), tmp_path / "work"), riddles(40, 2)
    figures = model.training["rescoring"]
    assert (figures["R@1_before"] < 0.5, figures["R@1"], figures["examples"]) == (True, 1, 40)
    scores, _ = ensemble_scores([model], unseen)
    assert all(e.right[np.argmax(own)] for e, own in zip(unseen.examples, scores, strict=True))
    save_models([model], tmp_path / "model")
    shutil.rmtree(source)
    assert ensemble_scores(load_models(tmp_path / "model"), unseen)[0] == scores
    assert turnpath.load_ranker(tmp_path / "model").rank(["c"], list("pqrs"))[0].text == "r"
    shutil.rmtree(tmp_path / "model/language_model")
    with pytest.raises(TurnpathError, match="not a whole STM model"):
        load_models(tmp_path / "model")


def test_fine_tuning_starts_from_the_stored_language_model_if_it_is_still_named(llama, tmp_path):
    config = small_config("none", language_model=llama)
    start = untrained(config)
    start.rescorer.model.embed.weight.data.zero_()
    save_models([start], tmp_path / "start")

    def rescorer(name):
        changed = replace(config, language_model=name, rescored_candidates=3)
        return from_trained(tmp_path / "start", riddles(9, 0), changed).rescorer

    kept = rescorer(llama)
    assert (kept.model.embed.weight.any(), kept.config.rescored_candidates) == (False, 3)
    assert rescorer(write_gpt2(tmp_path / "gpt2")).model.config.model_type == "gpt2"
    assert rescorer(None) is None


def test_interrupted_tuning_resumes_to_the_same_weights(llama, tmp_path, monkeypatch):
    monkeypatch.setenv("TURNPATH_CHECKPOINT_SECONDS", "0")
    config, steps = replace(TUNING, language_model_steps=8), []

    def stop(done, _total):
        if done == 5:
            raise InterruptedError

    whole = trained(llama, tmp_path / "whole", config).rescorer
    with pytest.raises(InterruptedError):
        trained(llama, tmp_path / "broken", config, on_step=stop)
    resumed = trained(llama, tmp_path / "broken", config, on_step=lambda *step: steps.append(step))
    assert steps == [(done, 8) for done in range(5, 9)]
    torch.testing.assert_close(
        resumed.rescorer.model.state_dict(), whole.model.state_dict(), atol=0, rtol=0
    )


def test_with_no_steps_the_language_model_stays_as_it_is(llama, tmp_path):
    model = trained(llama, tmp_path, replace(TUNING, language_model_steps=0))
    untouched = Rescorer(model.network.config).model.state_dict()
    torch.testing.assert_close(model.rescorer.model.state_dict(), untouched, atol=0, rtol=0)


def test_a_model_of_the_wrong_kind_is_refused_before_any_training(encoder_folder, tmp_path):
    with pytest.raises(TurnpathError, match=r"stm\.model\.language_model: .* a causal Transformer"):
        trained(encoder_folder, tmp_path)
    assert not list(tmp_path.iterdir())

"""Builders for the response selection tests. All their text is generated or model-written."""

import random

import numpy as np
import torch

from stm.config import ModelConfig
from stm.data.examples import Corpus, RankingExample
from stm.inference.scores import score_examples
from stm.model.initialisation import new_model

WORDS = [f"w{number}" for number in range(40)]
NETWORKS = {
    **{encoder: {"encoder": encoder} for encoder in ("gru", "lstm", "transformer", "pretrained")},
    "two_encoders": {"shared_encoder": False},
    **{name: {"name": name} for name in ("dual_lstm", "dme", "dme_smn", "dam", "tfidf")},
}
HYBRID = {"name": "hybrid", "encoder": "pretrained"}
EVERY_NETWORK = NETWORKS | {"hybrid": HYBRID}


def no_vectors(words):
    return np.zeros((len(words), 32), np.float32)


def small_config(encoder_folder, **changes):
    return ModelConfig(**{"hidden": 8, "min_word_count": 1, "pretrained": encoder_folder} | changes)


def sentence(rng, length):
    return " ".join(rng.choices(WORDS, k=length))


def corpus_of(examples):
    """From each example's messages, candidates, and the places of its right answers."""
    numbers = {}

    def number(texts):
        return np.array([numbers.setdefault(text, len(numbers)) for text in texts])

    listed = [
        RankingExample(
            str(n), n, number(context)[::-1], number(offered), np.isin(range(len(offered)), right)
        )
        for n, (context, offered, right) in enumerate(examples)
    ]
    return Corpus(list(numbers), listed)


def untrained(config, offers_none=False):
    torch.manual_seed(0)
    rng = random.Random(0)
    right = [] if offers_none else [0]
    corpus = corpus_of([([sentence(rng, 30)], [sentence(rng, 30)], right) for _ in range(9)])
    model = new_model(corpus, config, no_vectors)
    model.network.eval()
    return model


def scores_of(model, corpus, folder):
    corpus = corpus.with_chosen_turns(model.network.config)
    texts = model.read(corpus.texts, folder / "features")
    scores = score_examples(model.network, corpus.examples, texts)
    (folder / "features").unlink(missing_ok=True)
    return scores


def planted(count, seed, none_share=0.0):
    """The right candidate is the only one that names the topic of the latest turn."""
    rng, examples = random.Random(seed), []
    for _ in range(count):
        topic, *others = rng.sample(WORDS[:16], 6)

        def about(word):
            return " ".join(rng.sample([word, *rng.choices(WORDS[16:20], k=2)], 3))

        context = [about(WORDS[20]) for _ in range(rng.randint(0, 2))] + [about(topic)]
        named = others if rng.random() < none_share else rng.sample([topic, *others[1:]], 5)
        examples.append(
            (context, list(map(about, named)), [n for n in range(5) if named[n] == topic])
        )
    return corpus_of(examples)


def write_encoder(folder):
    """A tiny untrained BERT, so that no test needs a download."""
    from transformers import BertConfig, BertModel, BertTokenizer

    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS]
    torch.manual_seed(0)
    config = BertConfig(
        vocab_size=len(words),
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=32,
    )
    BertModel(config).save_pretrained(folder)
    BertTokenizer(vocab={word: n for n, word in enumerate(words)}).save_pretrained(folder)
    return str(folder)

"""Builders for the response selection tests. All their text is generated or model-written."""

import json
import random

import numpy as np
import torch

from dialogcore import noesis
from dialogcore.tables import write_split
from stm.config import ModelConfig
from stm.examples import Corpus, Example
from stm.scores import score_examples
from stm.start import new_model

WORDS = [f"w{number}" for number in range(40)]
NETWORKS = {
    **{encoder: {"encoder": encoder} for encoder in ("gru", "lstm", "transformer", "pretrained")},
    "two_encoders": {"shared_encoder": False},
    **{name: {"name": name} for name in ("dual_lstm", "dme", "dme_smn", "dam", "tfidf")},
}


def no_vectors(words):
    return np.zeros((len(words), 32), np.float32)


def small_config(encoder_folder, **changes):
    return ModelConfig(**{"hidden": 8, "min_word_count": 1, "pretrained": encoder_folder} | changes)


def sentence(draw, length):
    return " ".join(draw.choices(WORDS, k=length))


def corpus_of(examples):
    """From each example's messages, candidates, and the places of its right answers."""
    numbers = {}

    def number(texts):
        return np.array([numbers.setdefault(text, len(numbers)) for text in texts])

    listed = [
        Example(str(n), n, number(told)[::-1], number(offered), np.isin(range(len(offered)), right))
        for n, (told, offered, right) in enumerate(examples)
    ]
    return Corpus(list(numbers), listed)


def untrained(config):
    torch.manual_seed(0)
    draw = random.Random(0)
    corpus = corpus_of([([sentence(draw, 30)], [sentence(draw, 30)], [0]) for _ in range(9)])
    model = new_model(corpus, config, no_vectors)
    model.network.eval()
    return model


def scores_of(model, corpus, folder):
    corpus = corpus.part(corpus.examples, model.network.config.max_turns)
    texts = model.read(corpus.texts, folder / "features")
    scores = score_examples(model.network, corpus.examples, texts)
    (folder / "features").unlink(missing_ok=True)
    return scores


def planted(count, seed, none_share=0.0):
    """The right candidate is the only one that names the topic of the latest turn."""
    draw, examples = random.Random(seed), []
    for _ in range(count):
        topic, *others = draw.sample(WORDS[:16], 6)

        def about(word):
            return " ".join(draw.sample([word, *draw.choices(WORDS[16:20], k=2)], 3))

        told = [about(WORDS[20]) for _ in range(draw.randint(0, 2))] + [about(topic)]
        named = others if draw.random() < none_share else draw.sample([topic, *others[1:]], 5)
        examples.append((told, list(map(about, named)), [n for n in range(5) if named[n] == topic]))
    return corpus_of(examples)


def example(number, messages=("hello", "my disk is full"), options=("try du", "no idea"), right=0):
    """In the challenge's form. The candidates' ids are C0, C1 and so on."""
    offered = [{"candidate-id": f"C{n}", "utterance": text} for n, text in enumerate(options)]
    entry = {
        "example-id": number,
        "messages-so-far": [
            {"speaker": f"participant_{n % 2 + 1}", "utterance": text}
            for n, text in enumerate(messages)
        ],
        "options-for-next": offered,
    }
    return entry if right is None else entry | {"options-for-correct-answers": [offered[right]]}


def write_json(path, content):
    path.write_text(json.dumps(content))
    return path


def write_tables(folder, split, *entries):
    file = write_json(folder / f"{split}.json", entries)
    write_split(noesis.to_shards(noesis.read_examples(file), split), split, folder)

"""Random dialogues and networks, which need nothing but the model's own libraries."""

import random

import numpy as np
import torch

from dialogcore.text.vocabulary import MARKERS, Vocabulary
from pdc.config import ModelConfig
from pdc.data.dialogues import Dialogue, Turn
from pdc.model.network import PDC

WORDS = [f"w{letter}" for letter in "abcdefghijkl"]
VOCABULARY = Vocabulary([*MARKERS, *WORDS])
STREAMS = {"audio": 3, "rgb": 5}


def random_words(draw, most=6):
    return draw.choices(WORDS, k=draw.randint(0, most))


def random_turn(draw, number, earlier):
    edges = [turn for turn in range(1, number) if draw.random() < 0.6]
    asked = [turn for turn in edges if draw.random() < 0.7]
    path, steps = [number], asked
    while steps and draw.random() < 0.7:
        path.append(draw.choice(steps))
        steps = earlier[path[-1] - 1].edges
    return Turn(random_words(draw), random_words(draw), edges, asked, [path])


def random_dialogue(seed, turns=None, streams=STREAMS):
    draw, noise = random.Random(seed), np.random.default_rng(seed)
    video = {name: noise.normal(size=(draw.randint(1, 4), n)) for name, n in streams.items()}
    dialogue = Dialogue(f"D{seed}", random_words(draw), random_words(draw), video=video)
    for number in range(1, (turns or draw.randint(1, 6)) + 1):
        dialogue.turns.append(random_turn(draw, number, dialogue.turns))
    return dialogue


def random_network(seed=0, streams=STREAMS, vocabulary=VOCABULARY, prompter=None, **config):
    torch.manual_seed(seed)
    config = ModelConfig(width=16, heads=2, decoder="gpt2" if prompter else "mtn", **config)
    network = PDC(config, len(vocabulary), streams, prompter and prompter.network(False))
    # Untrained, it would end most paths at once and tell words apart too weakly to test with.
    with torch.no_grad():
        if network.path_generator:
            network.path_generator.to_end.bias -= 2
        if not prompter:
            network.decoder.norm.weight *= 3
    return network.eval()


def write_gpt2(folder, positions=256):
    """A tiny untrained checkpoint, in which each of WORDS is one token."""
    from transformers import GPT2Config, GPT2LMHeadModel, GPT2Tokenizer

    tokenizer = GPT2Tokenizer().train_new_from_iterator([" " + " ".join(WORDS)] * 9, 300)
    end = tokenizer.eos_token_id
    sizes = {"n_embd": 32, "n_layer": 2, "n_head": 2, "n_positions": positions}
    config = GPT2Config(vocab_size=len(tokenizer), bos_token_id=end, eos_token_id=end, **sizes)
    config.update({"initializer_range": 0.1, "embd_pdrop": 0.0, "resid_pdrop": 0.0})
    torch.manual_seed(0)
    GPT2LMHeadModel(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)

"""Random dialogues and networks, which need nothing but the model's own libraries."""

import random

import numpy as np
import torch

from dialogcore.text.vocabulary import MARKERS, Vocabulary
from pdc.config import ModelConfig
from pdc.data.dialogues import Dialogue, Turn
from pdc.data.rows import word_row
from pdc.model.network import PDC

WORDS = [f"w{letter}" for letter in "abcdefghijkl"]
VOCABULARY = Vocabulary([*MARKERS, *WORDS])
STREAMS = {"audio": 3, "rgb": 5}


def random_words(rng, most=6):
    return rng.choices(WORDS, k=rng.randint(0, most))


def random_turn(rng, number, earlier):
    edges = [turn for turn in range(1, number) if rng.random() < 0.6]
    asked = [turn for turn in edges if rng.random() < 0.7]
    path, steps = [number], asked
    while steps and rng.random() < 0.7:
        path.append(rng.choice(steps))
        steps = earlier[path[-1] - 1].edges
    relevant = random.Random(str(edges)).sample(range(1, number), number // 2)
    return Turn(random_words(rng), random_words(rng), edges, asked, [path], relevant=relevant)


def random_dialogue(seed, turns=None, streams=STREAMS):
    rng, noise = random.Random(seed), np.random.default_rng(seed)
    video = {name: noise.normal(size=(rng.randint(1, 4), n)) for name, n in streams.items()}
    dialogue = Dialogue(f"D{seed}", random_words(rng), random_words(rng), video=video)
    for number in range(1, (turns or rng.randint(1, 6)) + 1):
        dialogue.turns.append(random_turn(rng, number, dialogue.turns))
    return dialogue


def word_rows(dialogue, targets):
    return [word_row(dialogue, targets, VOCABULARY)]


def random_network(seed=0, streams=STREAMS, vocabulary=VOCABULARY, gpt2=None, **config):
    torch.manual_seed(seed)
    config = {"decoder": "pretrained", "pretrained": gpt2} | config if gpt2 else config
    network = PDC(ModelConfig(width=16, heads=2, **config), vocabulary, streams)
    # Untrained, it would end most paths at once and tell words apart too weakly to test with.
    with torch.no_grad():
        if network.path_generator:
            network.path_generator.to_end.bias -= 2
        if not gpt2:
            network.decoder.norm.weight *= 3
    return network.eval()


def tiny_tokenizer():
    """Each of WORDS is one token."""
    from transformers import GPT2Tokenizer

    return GPT2Tokenizer().train_new_from_iterator([" " + " ".join(WORDS)] * 9, 300)


def write_causal_model(folder, kind, **changes):
    """A tiny untrained checkpoint of any architecture."""
    from transformers import AutoConfig, AutoModelForCausalLM

    tokenizer = tiny_tokenizer()
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
    sizes |= {"vocab_size": len(tokenizer), "initializer_range": 0.1, "intermediate_size": 32}
    torch.manual_seed(0)
    config = AutoConfig.for_model(kind, **sizes | changes)
    AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def write_chat_model(folder, start="<|start|>", end="<|end|>"):
    """A tiny untrained Llama with a chat template."""
    tokenizer = tiny_tokenizer()
    tokenizer.add_special_tokens({"additional_special_tokens": [start, end]})
    tokenizer.chat_template = (
        "{% for m in messages %}" + start + "{{ m.role }}\n{{ m.content }}" + end + "\n{% endfor %}"
        "{% if add_generation_prompt %}" + start + "assistant\n{% endif %}"
    )
    write_causal_model(folder, "llama", vocab_size=len(tokenizer))
    tokenizer.save_pretrained(folder)
    return str(folder)


def write_gpt2(folder, positions=256):
    """A tiny untrained GPT-2 without dropout."""
    from transformers import GPT2Config, GPT2LMHeadModel

    tokenizer = tiny_tokenizer()
    end = tokenizer.eos_token_id
    sizes = {"n_embd": 32, "n_layer": 2, "n_head": 2, "n_positions": positions}
    config = GPT2Config(vocab_size=len(tokenizer), bos_token_id=end, eos_token_id=end, **sizes)
    config.update({"initializer_range": 0.1, "embd_pdrop": 0.0, "resid_pdrop": 0.0})
    torch.manual_seed(0)
    GPT2LMHeadModel(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)

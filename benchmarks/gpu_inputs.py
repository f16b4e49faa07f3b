"""Made-up corpora of the real ones' shapes, and untrained models of the real architectures.

They need no download. Each corpus holds a rule that a short training can learn.
"""

import random
from dataclasses import dataclass
from itertools import accumulate, islice, product
from pathlib import Path

import numpy as np
import torch

from dialogcore.storage.tables import from_rows, write_split
from dialogcore.transcripts import SHARD_TURNS
from pdc.data.features import Video
from stm.data.examples import Corpus, RankingExample

_SYLLABLES = [a + b for a, b in product("bdfgklmprvz", "aeiou")]
WORDS = list(map("".join, islice(product(_SYLLABLES, repeat=3), 0, 6000 * 27, 27)))
_ZIPF = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))
_TURNS, _TOPICS, _MESSAGES = 10, 8, 30

# As in the models' config.json files. What is not named is the architecture's default.
ARCHITECTURES = {
    "smollm2": {
        "model_type": "llama",
        "hidden_size": 576,
        "intermediate_size": 1536,
        "num_hidden_layers": 30,
        "num_attention_heads": 9,
        "num_key_value_heads": 3,
        "vocab_size": 49152,
        "max_position_embeddings": 8192,
        "tie_word_embeddings": True,
        "initializer_range": 1 / 24,
    },
    "gpt2": {"model_type": "gpt2"},
    "mpnet": {"model_type": "mpnet", "vocab_size": 30527, "max_position_embeddings": 514},
}
_TINY = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2}
_TINY |= {"num_attention_heads": 2, "num_key_value_heads": 2, "initializer_range": 0.1}


@dataclass(frozen=True)
class Inputs:
    folder: Path
    is_small: bool

    @property
    def words(self) -> list[str]:
        return WORDS[:200] if self.is_small else WORDS

    def write_shared(self) -> None:
        """Write the features and the pretrained models, which all jobs read."""
        rng = np.random.default_rng(0)
        for streams in self._feature_files():
            # Charades' videos take 30 seconds on average.
            seconds = rng.integers(1, 3) if self.is_small else np.clip(rng.normal(30, 8), 5, 60)
            for (stream, path), rate in zip(streams.items(), (6, 6, 1), strict=True):
                width = 8 if self.is_small else 128 if stream == "vggish" else 2048
                path.parent.mkdir(exist_ok=True)
                np.save(path, rng.random((int(seconds * rate), width), np.float32))
        for name in ARCHITECTURES:
            self._write_model(name)

    def _feature_files(self) -> list[dict[str, Path]]:
        streams = ("i3d_rgb", "i3d_flow", "vggish")
        videos = range(4 if self.is_small else 512)
        return [{stream: self.folder / stream / f"{n}.npy" for stream in streams} for n in videos]

    def videos(self, ids: list[str]) -> dict[str, Video]:
        """Give each dialogue a video. They share files, as AVSD's own would fill 27 GB."""
        videos = list(map(Video, self._feature_files()))
        return {name: videos[n % len(videos)] for n, name in enumerate(ids)}

    def _write_model(self, name: str) -> None:
        import transformers as hf

        if name == "mpnet":
            words = ["[CLS]", "[PAD]", "[SEP]", "[UNK]", "[MASK]", *self.words]
            tokenizer = hf.BertTokenizer(vocab={word: n for n, word in enumerate(words)})
        else:
            text = [" " + " ".join(self.words)] * 2
            tokenizer = hf.GPT2Tokenizer().train_new_from_iterator(
                text, 20_000, show_progress=False
            )
        sizes = _TINY | {"vocab_size": len(tokenizer)} if self.is_small else {}
        torch.manual_seed(0)
        config = hf.AutoConfig.for_model(**ARCHITECTURES[name] | sizes)
        kind = hf.AutoModel if name == "mpnet" else hf.AutoModelForCausalLM
        kind.from_config(config).save_pretrained(self.folder / name)
        tokenizer.save_pretrained(self.folder / name)

    def _text(self, rng: random.Random, mean_words: float) -> list[str]:
        count = round(rng.gammavariate(4, mean_words / (12 if self.is_small else 4))) + 1
        return rng.choices(self.words, cum_weights=_ZIPF[: len(self.words)], k=count)

    def write_dialogues(self, tables: Path, split: str, count: int) -> None:
        """Write tables like AVSD's. A question's first word decides its answer."""
        rng, size = random.Random(split), SHARD_TURNS // _TURNS
        ids = [f"{split}{number}" for number in range(count)]
        shards = (self._shard(split, ids[n : n + size], rng) for n in range(0, count, size))
        write_split(shards, split, tables)

    def _shard(self, split: str, ids: list[str], rng: random.Random) -> dict:
        rows: dict[str, list] = {"dialogues": [], "turns": [], "edges": [], "paths": []}
        for position, name in enumerate(ids):
            about = (" ".join(self._text(rng, 23)) for _ in range(2))
            rows["dialogues"].append((split, name, position, *about))
            for turn in range(1, _TURNS + 1):
                topic = rng.randrange(_TOPICS)
                first, *answer = self.words[40 + 20 * topic : 60 + 20 * topic]
                length = 3 if self.is_small else 4 + 2 * topic
                texts = [first, *self._text(rng, 7)], answer[:length]
                rows["turns"].append((split, name, turn, *map(" ".join, texts)))
                linked = [earlier for earlier in range(1, turn) if rng.random() < 0.6]
                rows["edges"] += [(split, name, turn, n, 1.0, 1.0, True) for n in linked]
                path = [turn, *rng.sample(linked, min(len(linked), rng.randrange(2)))]
                # A further step must follow an edge of the turn before it.
                onward = [row[3] for row in rows["edges"][-45:] if row[1:3] == (name, path[-1])]
                path += onward[:1] if len(path) > 1 and rng.random() < 0.3 else []
                rows["paths"].append((split, name, turn, 0, path, len(path) - 1))
        return {table: from_rows(table, own) for table, own in rows.items()}

    def conversations(self, split: str, count: int) -> Corpus:
        """Give examples like NOESIS's. A reply repeats two words of the message before it."""
        rng, texts, examples = random.Random(split), list[str](), []
        candidates, repeated = 10 if self.is_small else 100, self.words[:2]
        for _ in range(max(2 * count, 4 * candidates)):
            new = rng.sample(self.words[50:], 2)
            texts.append(" ".join([*repeated, *self._text(rng, 8), *new]))
            repeated = new
        replies = [n for n in range(len(texts)) if n % _MESSAGES >= 3][:count]
        for reply in replies:
            conversation = reply // _MESSAGES
            drawn = rng.sample(range(len(texts)), candidates + _MESSAGES)
            wrong = [n for n in drawn if n // _MESSAGES != conversation][: candidates - 1]
            options = np.array(rng.sample([reply, *wrong], candidates))
            context = np.arange(conversation * _MESSAGES, reply)[::-1]
            examples.append(
                RankingExample(str(reply), conversation, context, options, options == reply)
            )
        return Corpus(texts, examples)

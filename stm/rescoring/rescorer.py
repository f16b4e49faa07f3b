"""Rescoring by pointwise mutual information: how much likelier its context makes a candidate."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from dialogcore.networks.language_model import LanguageModel, load_tokenizer, opening_tokens
from dialogcore.networks.likelihoods import Tokens, TokenTree, log_likelihoods
from dialogcore.runtime.devices import choose_device
from dialogcore.storage.files import write_json
from dialogcore.storage.model_files import read_weights, write_weights
from stm.config import ModelConfig
from stm.data.examples import Corpus, RankingExample
from stm.data.speakers import FIRST_PROFILE_ROLE

SETTING = "stm.model.language_model"
_HEADING, _SETTINGS = "Chat log\n", "rescoring.json"
_CONTEXT_TOKENS, _KEPT_TEXTS = 128, 100_000
_LEAST_GAP = 1e-6

# Model-written, since a saved model holds them and must hold no user's text.
BACKGROUNDS = (
    (
        "hi, I updated my laptop yesterday and now something is not working",
        "what happens when you try it? do you get an error?",
        "not sure, how do I check that?",
        "try restarting it first, and tell me what you see",
    ),
    (
        "Hello, I have a question about my order.",
        "Sure, what can I help you with?",
        "I would like to change the date, if that is possible.",
        "Let me look that up for you. Which day would suit you?",
    ),
    (
        "has anyone here tried the new one yet",
        "yeah I have, it's ok but I liked the old one better",
        "why, what's the difference?",
        "depends on what you want to do with it I guess",
    ),
    (
        "my wifi stopped working after the upgrade, any ideas?",
        "which card is it? paste the output of lspci",
        "it says broadcom something",
        "you probably need to install the driver then",
    ),
    (
        "how do i install a package from the terminal",
        "sudo apt-get install and then the name",
        "it says it can't find it",
        "did you update the package list first?",
    ),
    (
        "i can't boot since i resized my partition",
        "can you start from a live cd and mount it?",
        "ok i'm in, what now",
        "check the config file and reinstall the bootloader",
    ),
)
"""Unrelated contexts, after which a candidate is as likely as it is anywhere."""


def _encode(tokenizer: Any, text: str) -> Tokens:
    # Users' text stays text, even if it spells one of the tokenizer's markers.
    return tokenizer(text, add_special_tokens=False, split_special_tokens=True).input_ids


def count_within(scores: np.ndarray, margin: float | None) -> int:
    """Give how many of the `scores`, which fall, are at most `margin` behind the first."""
    return len(scores) if margin is None else int((scores[0] - scores <= margin).sum())


class Rescorer:
    """A conversation is a heading and then a line for each message."""

    def __init__(self, config: ModelConfig, saved: Path | None = None) -> None:
        source = saved or str(config.language_model)
        settings, self.tokenizer = load_tokenizer(source, SETTING)
        self.model = LanguageModel(source, settings, not saved, SETTING).eval()
        self.config, self.weight = config, 0.0
        self.margin: float | None = None
        """A candidate that the network puts further than this behind its best is not rescored."""
        self._tokens = lru_cache(_KEPT_TEXTS)(partial(_encode, self.tokenizer))
        self.heading = opening_tokens(self.tokenizer) + self._tokens(_HEADING)
        self.use_own_backgrounds()
        if saved:
            read_weights(self.model, saved)
            stored = json.loads((saved / _SETTINGS).read_bytes())
            self.weight, self.backgrounds = stored["weight"], stored["backgrounds"]
            self.margin, self.blends = stored.get("margin"), stored.get("blends", False)

    def use_own_backgrounds(self) -> None:
        """Replace any stored ones, which an earlier release took from the training text."""
        self.backgrounds = [[*chain(*map(self.line, messages))] for messages in BACKGROUNDS]
        self.blends = True
        """Whether one pass reads them all. Format 2's weight is for the mean of a pass for each."""
        self._usual: dict[tuple[int, ...], float] = {}

    def save(self, folder: Path) -> None:
        self.model.config.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)
        write_weights(self.model, folder)
        settings = {"weight": self.weight, "margin": self.margin, "backgrounds": self.backgrounds}
        write_json(folder / _SETTINGS, settings | {"blends": self.blends})

    def line(self, text: str) -> Tokens:
        return self._tokens(" ".join(text.split()))[: self.config.max_words] + self._tokens("\n")

    def context_lines(self, example: RankingExample, texts: Sequence[str]) -> list[Tokens]:
        """Give the latest messages that fit, and at least one, with the latest first."""
        lines, total = list[Tokens](), 0
        for number in example.context[example.turn_roles() < FIRST_PROFILE_ROLE]:
            total += len(line := self.line(texts[number]))
            if lines and total > _CONTEXT_TOKENS:
                break
            lines.append(line)
        return lines

    def shortlist(
        self, example: RankingExample, scores: np.ndarray, texts: Sequence[str]
    ) -> "Shortlist":
        by_text = dict(zip(example.options.tolist(), scores.tolist(), strict=False))
        ranked = sorted(by_text, key=lambda number: (-by_text[number], texts[number]))
        best = ranked[: self.config.rescored_candidates]
        own = np.array([by_text[number] for number in best])
        count = count_within(own, self.margin)
        return Shortlist(example, best[:count], own[:count])

    def mutual_information(
        self, shortlists: Sequence["Shortlist"], texts: Sequence[str]
    ) -> list[np.ndarray]:
        """Give each candidate's log likelihood in its context, less that in the backgrounds."""
        model = self.model.to(choose_device()).eval()
        replies = [[self.line(texts[n]) for n in shortlist.candidates] for shortlist in shortlists]
        usual = self._in_backgrounds(chain(*replies))
        contexts = (self.context_lines(shortlist.example, texts) for shortlist in shortlists)
        trees = (
            TokenTree(self.heading, [[*chain(*lines[::-1])]], own)
            for lines, own in zip(contexts, replies, strict=True)
        )
        return [
            np.add.reduceat(by_token, np.cumsum([0, *map(len, own[:-1])]), dtype=float)
            - [usual[tuple(reply)] for reply in own]
            for by_token, own in zip(log_likelihoods(model, trees), replies, strict=True)
        ]

    def _in_backgrounds(self, replies: Iterable[Tokens]) -> dict[tuple[int, ...], float]:
        """Give each reply's log likelihood there. Later calls reuse it."""
        if len(self._usual) > _KEPT_TEXTS:
            self._usual = {}
        known = self._usual
        new = [reply for reply in dict.fromkeys(map(tuple, replies)) if reply not in known]
        apart = [(Tokens(), [self.heading + background]) for background in self.backgrounds]
        found = []
        for heading, contexts in [(self.heading, self.backgrounds)] if self.blends else apart:
            trees = (TokenTree(heading, contexts, [list(reply)]) for reply in new)
            found.append([x.sum(dtype=float) for x in log_likelihoods(self.model, trees, True)])
        known.update(zip(new, np.mean(found, 0), strict=True))
        return known

    def rescore(self, corpus: Corpus, scores: Sequence[np.ndarray]) -> list[np.ndarray]:
        """Give the network's `scores`, traded among each shortlist to put it in its new order."""
        if not self.weight:
            return list(scores)
        examples = zip(corpus.examples, scores, strict=True)
        shortlists = [self.shortlist(example, own, corpus.texts) for example, own in examples]
        unsure = {n: own for n, own in enumerate(shortlists) if len(own.candidates) > 1}
        information = self.mutual_information([*unsure.values()], corpus.texts)
        traded = list(scores)
        for (n, shortlist), added in zip(unsure.items(), information, strict=True):
            traded[n] = shortlist.reordered(scores[n], self.weight * added)
        return traded


@dataclass
class Shortlist:
    """An example's best candidates, with the best first."""

    example: RankingExample
    candidates: list[int]
    """Distinct text numbers."""
    scores: np.ndarray

    def reordered(self, scores: np.ndarray, added: np.ndarray) -> np.ndarray:
        """Since only places change, every other candidate, and NONE, keeps its rank."""
        traded, score = scores.astype(np.float64), -np.inf
        order = np.argsort(-(self.scores + added), kind="stable")
        for place, own in zip(order[::-1], self.scores[::-1], strict=True):
            # Or the new order would be lost wherever the network's scores tie.
            score = max(own, score + _LEAST_GAP)
            traded[np.flatnonzero(self.example.options == self.candidates[place])] = score
        return traded

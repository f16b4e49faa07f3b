"""Rescoring by pointwise mutual information: how much likelier its context makes a candidate."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, chain
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from dialogcore.networks.language_model import LanguageModel, load_tokenizer, opening_tokens
from dialogcore.runtime.devices import choose_device, send
from dialogcore.storage.files import write_json
from dialogcore.storage.model_files import read_weights, write_weights
from stm.config import ModelConfig
from stm.data.examples import Corpus, RankingExample
from stm.data.speakers import FIRST_PROFILE_ROLE
from stm.model.inputs import ragged_range

SETTING = "stm.model.language_model"
_HEADING, _SETTINGS = "Chat log\n", "rescoring.json"
_CONTEXT_TOKENS, _REPLIES_PER_PASS = 128, 16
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

Tokens = list[int]


class Rescorer:
    """A conversation is a heading and then a line for each message."""

    def __init__(self, config: ModelConfig, saved: Path | None = None) -> None:
        source = saved or str(config.language_model)
        settings, self.tokenizer = load_tokenizer(source, SETTING)
        self.model = LanguageModel(source, settings, not saved, SETTING).eval()
        self.config, self.weight = config, 0.0
        heading, self._line_end = self._encode([_HEADING, "\n"])
        self.heading = opening_tokens(self.tokenizer) + heading
        self.use_own_backgrounds()
        if saved:
            read_weights(self.model, saved)
            stored = json.loads((saved / _SETTINGS).read_bytes())
            self.weight, self.backgrounds = stored["weight"], stored["backgrounds"]

    def use_own_backgrounds(self) -> None:
        """Replace any stored ones, which an earlier release took from the training text."""
        self.backgrounds = [[*chain(*self.lines(messages))] for messages in BACKGROUNDS]

    def save(self, folder: Path) -> None:
        self.model.config.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)
        write_weights(self.model, folder)
        write_json(folder / _SETTINGS, {"weight": self.weight, "backgrounds": self.backgrounds})

    def _encode(self, texts: list[str]) -> list[Tokens]:
        # Users' text stays text, even if it spells one of the tokenizer's markers.
        return self.tokenizer(texts, add_special_tokens=False, split_special_tokens=True).input_ids

    def lines(self, texts: Sequence[str]) -> list[Tokens]:
        encoded = self._encode([" ".join(text.split()) for text in texts]) if texts else []
        return [tokens[: self.config.max_words] + self._line_end for tokens in encoded]

    def context_lines(self, example: RankingExample, texts: Sequence[str]) -> list[Tokens]:
        """Give the latest messages that fit, and at least one, with the latest first."""
        messages = example.context[example.turn_roles() < FIRST_PROFILE_ROLE]
        lines = self.lines([texts[number] for number in messages])
        fitting = sum(total <= _CONTEXT_TOKENS for total in accumulate(map(len, lines)))
        return lines[: max(fitting, 1)]

    def shortlist(
        self, example: RankingExample, scores: np.ndarray, texts: Sequence[str]
    ) -> "Shortlist":
        by_text = dict(zip(example.options.tolist(), scores.tolist(), strict=False))
        ranked = sorted(by_text, key=lambda number: (-by_text[number], texts[number]))
        best = ranked[: self.config.rescored_candidates]
        return Shortlist(example, best, np.array([by_text[number] for number in best]))

    @torch.no_grad()
    def mutual_information(
        self, shortlists: Sequence["Shortlist"], texts: Sequence[str]
    ) -> list[np.ndarray]:
        """Give each candidate's log likelihood in its context, less its mean in the backgrounds."""
        numbers = sorted({number for shortlist in shortlists for number in shortlist.candidates})
        lines = dict(zip(numbers, self.lines([texts[number] for number in numbers]), strict=True))
        weights = self.model.to(choose_device()).output_weights()
        elsewhere = [self._log_likelihoods(c, [*lines.values()], weights) for c in self.backgrounds]
        usual = dict(zip(numbers, np.mean(elsewhere, 0), strict=True))
        found = []
        for shortlist in shortlists:
            context = [*chain(*self.context_lines(shortlist.example, texts)[::-1])]
            replies = [lines[number] for number in shortlist.candidates]
            likelihoods = self._log_likelihoods(context, replies, weights)
            found.append(likelihoods - [usual[number] for number in shortlist.candidates])
        return found

    def rescore(self, corpus: Corpus, scores: Sequence[np.ndarray]) -> list[np.ndarray]:
        """Give the network's `scores`, traded among each shortlist to put it in its new order."""
        if not self.weight:
            return list(scores)
        examples = zip(corpus.examples, scores, strict=True)
        shortlists = [self.shortlist(example, own, corpus.texts) for example, own in examples]
        information = self.mutual_information(shortlists, corpus.texts)
        return [
            shortlist.reordered(own, self.weight * added)
            for shortlist, own, added in zip(shortlists, scores, information, strict=True)
        ]

    def _log_likelihoods(
        self, context: Tokens, replies: Sequence[Tokens], weights: Tensor
    ) -> np.ndarray:
        found = []
        for start in range(0, len(replies), _REPLIES_PER_PASS):
            some = replies[start : start + _REPLIES_PER_PASS]
            by_token = token_log_likelihoods(self.model, self.heading + context, some, weights)
            found += [part.sum().item() for part in by_token.cpu().split(list(map(len, some)))]
        return np.array(found)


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


def token_log_likelihoods(
    model: LanguageModel, prefix: Tokens, branches: Sequence[Tokens], weights: Tensor
) -> Tensor:
    """Give the log probability of each token of the `branches`, which each follow `prefix` alone.

    They lie in one row, so the prefix is read once and nothing is padded.
    """
    *shared, last = prefix
    inputs = [shared, *([last, *branch[:-1]] for branch in branches)]
    tokens = torch.tensor([*chain.from_iterable(inputs)])
    branch, place = ragged_range(torch.tensor(list(map(len, inputs))))
    positions = place + len(shared) * (branch > 0)
    visible = ((branch == 0) | (branch == branch[:, None])).tril()
    targets = torch.tensor([*chain.from_iterable(branches)])
    tokens, positions, visible, targets = (
        send(part, weights.device) for part in (tokens, positions, visible, targets)
    )
    states = model(model.embed(tokens)[None], positions[None], visible[None, None])[0]
    return model.log_probabilities(states[len(shared) :], weights).gather(1, targets[:, None])[:, 0]

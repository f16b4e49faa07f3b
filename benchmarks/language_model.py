"""python -m benchmarks.language_model AVSD_FILE [ANSWERS]: SmolLM2 against transformers' ways.

Both sides get the same prompts, weights, precision and threads. transformers' search keeps
finished answers outside its beam, so it sometimes ends with another answer.
"""

import random
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from benchmarks.models import training_race
from benchmarks.timing import Race, print_races, race
from dialogcore.readers.dialogue_files import read_dialogue_file
from dialogcore.runtime.devices import choose_device, large_matrix_precision
from dialogcore.text.vocabulary import MARKERS, Vocabulary
from dialogcore.transcripts import to_shards
from pdc.config import ModelConfig, SearchConfig, TrainingConfig
from pdc.data.batching import collate, training_rows
from pdc.data.dialogues import Dialogue, gather_dialogues
from pdc.data.rows import Row
from pdc.inference.answering import answer_rows
from pdc.model.network import PDC
from pdc.training import joint_loss, loss_sums
from turnpath.api.chat_model import load_chat_model
from turnpath.flows.workspace.presets import NO_PROPAGATION, PRESETS

MODEL = ModelConfig(**PRESETS["cpu-best"]["pdc", "model"], **NO_PROPAGATION)
TRAINING = TrainingConfig(**PRESETS["cpu-best"]["pdc", "training"])
SEARCH = SearchConfig(beam_size=5, max_words=24)
_GENERATE_BATCH, _STEPS, _NO_LOSS = 8, 3, -100


def answering_race(dialogues: list[Dialogue]) -> Race:
    model, rng = load_chat_model(MODEL.pretrained, None), random.Random(0)
    decoder: Any = model.network.decoder
    form, tokenizer, device = decoder.prompts.form, decoder.prompts.tokenizer, choose_device()
    # As in the test sets, each dialogue is asked one of its turns.
    rows = [row for d in dialogues for row in model.rows(d, [rng.choice(d.target_turns())])]
    rows.sort(key=lambda row: row.prompt_size)
    prompts = [_prompt(row) + form.cue + [form.answer_start] for row in rows]
    published, same = decoder.model.whole().eval().to(device), []

    @torch.inference_mode()
    def generate() -> list[str]:
        texts = []
        for start in range(0, len(prompts), _GENERATE_BATCH):
            some = {"input_ids": prompts[start : start + _GENERATE_BATCH]}
            batch = tokenizer.pad(some, padding_side="left", return_tensors="pt").to(device)
            with large_matrix_precision(device):
                tokens = published.generate(
                    **batch,
                    num_beams=SEARCH.beam_size,
                    max_new_tokens=SEARCH.max_words,
                    eos_token_id=form.end,
                    early_stopping=True,
                )
            texts += map(model.text, tokens[:, batch["input_ids"].size(1) :].tolist())
        return texts

    def search() -> list[str]:
        texts = {id(found.row): found.text for found in answer_rows(model, rows, SEARCH)}
        return [texts[id(row)] for row in rows]

    def compare(ours: list[str], theirs: list[str]) -> None:
        same.append(sum(map(str.__eq__, ours, theirs)))

    job = f"SmolLM2's beam-{SEARCH.beam_size} decoding of {len(rows)} answers"
    timed = race(job, generate, search, compare)
    note = f"prompts of {fmean(map(len, prompts)):.0f} tokens; {same[0]} answers are the same"
    return replace(timed, note=note)


def tuning_race(dialogues: list[Dialogue]) -> Race:
    """The plain side pads each batch of whole dialogues, and freezes the same layers."""
    network, device = PDC(MODEL, Vocabulary(MARKERS), {}), choose_device()
    decoder: Any = network.decoder
    decoder.freeze(TRAINING.frozen_layers, TRAINING.freeze_embeddings)
    published = decoder.model.whole().requires_grad_(False)
    for name, weight in decoder.model.body.named_parameters():
        published.base_model.get_parameter(name).requires_grad_(weight.requires_grad)
    size = TRAINING.dialogues_per_batch
    rows = training_rows(dialogues[: size * _STEPS], network.rows)
    groups = [rows[start : start + size] for start in range(0, len(rows), size)]

    def loss(model: Any, group: list[Row]) -> Tensor:
        if isinstance(model, PDC):
            sums = loss_sums(model, collate(group).to(device), TRAINING)
            return joint_loss(sums, sums)
        texts = [_with_labels(row, decoder.prompts.form.cue) for row in group]
        tokens, labels = pad_sequence(texts, True, _NO_LOSS).to(device).unbind(-1)
        with large_matrix_precision(device):
            return model(tokens.clamp(min=0), attention_mask=tokens >= 0, labels=labels).loss

    job = f"training SmolLM2 on {len(rows)} dialogues"
    return training_race(job, loss, (published.to(device), groups), (network.to(device), groups))


def _prompt(row: Row) -> list[int]:
    assert row.prompt is not None
    return row.prompt[0].tolist()


def _with_labels(row: Row, cue: list[int]) -> Tensor:
    """Give [tokens, 2]: a dialogue to the end of its last answer, and its answers' tokens alone."""
    words, turns, positions = row.answers
    tokens = torch.tensor([*_prompt(row), *cue, *words[turns == turns[-1]], row.next_words[-1]])
    labels = torch.full_like(tokens, _NO_LOSS)
    labels[positions + 1] = torch.as_tensor(row.next_words).long()
    return torch.stack([tokens, labels], 1)


def main(avsd_file: Path, count: int = 16) -> None:
    tables = next(to_shards(read_dialogue_file(avsd_file, Counter())[:count], "bench"))
    dialogues = gather_dialogues(tables, MODEL.captions)
    print_races(run(dialogues) for run in (answering_race, tuning_race))


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))

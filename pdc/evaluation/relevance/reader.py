"""A frozen sequence-to-sequence model that answers a question from some turns, and token F1."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import Any

import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from dialogcore.runtime.hugging_face import MODEL_OPTIONS, loading
from dialogcore.runtime.progress import with_progress
from dialogcore.transcripts import Turn

_BATCH, _MAX_PROMPT_TOKENS, _MAX_ANSWER_TOKENS = 8, 768, 16


def read_answers(tasks: Sequence[tuple[str, list[Turn]]], name: str, label: str) -> list[str]:
    """Answer each question from its turns, greedily. `label` names the work in the progress bar."""
    tokenizer, model = load_reader(name)
    prompts = [_prompt(question, turns) for question, turns in tasks]
    tokens = tokenizer(prompts, truncation=True, max_length=_MAX_PROMPT_TOKENS)["input_ids"]
    order = sorted(range(len(tasks)), key=lambda index: len(tokens[index]))
    batches = [order[start : start + _BATCH] for start in range(0, len(order), _BATCH)]
    answers: dict[int, str] = {}
    for batch in with_progress(batches, len(batches), f"reading {label}"):
        padded = tokenizer.pad({"input_ids": [tokens[i] for i in batch]}, return_tensors="pt")
        with torch.inference_mode():
            written = model.generate(**padded, max_new_tokens=_MAX_ANSWER_TOKENS, do_sample=False)
        texts = tokenizer.batch_decode(written, skip_special_tokens=True)
        answers.update(zip(batch, texts, strict=True))
    return [answers[index] for index in range(len(tasks))]


def token_f1(answer: str, reference: str) -> float:
    """Give SQuAD's F1, which ignores case, punctuation and articles."""
    given, wanted = _words(answer), _words(reference)
    return 2 * (given & wanted).total() / max(given.total() + wanted.total(), 1)


def _words(text: str) -> Counter[str]:
    words = re.sub(r"[^\w\s]", "", text.lower()).split()
    return Counter(word for word in words if word not in ("a", "an", "the"))


@cache
def load_reader(name: str) -> tuple[Any, Any]:
    with loading(name, "--reader", "a sequence-to-sequence model such as google/flan-t5-small"):
        tokenizer = AutoTokenizer.from_pretrained(name, truncation_side="left")
        return tokenizer, AutoModelForSeq2SeqLM.from_pretrained(name, **MODEL_OPTIONS).eval()


def _prompt(question: str, turns: list[Turn]) -> str:
    """Give the turns and then the question, since a prompt that is too long loses its start."""
    said = "\n".join(f"{turn.speaker}: {turn.question}" for turn in turns)
    return f"{said}\n\nAnswer from the conversation above, in a few words. Question: {question}"

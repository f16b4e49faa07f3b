"""How a dialogue is written out for a language model: as Q and A lines, or by its chat template."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from dialogcore.networks.language_model import opening_tokens
from dialogcore.networks.likelihoods import Tokens


@dataclass(frozen=True)
class PromptForm:
    """The markup around a dialogue's texts.

    An answer is `cue`, `answer_start` and its text. It ends in `end` where it is written, and in
    `after_answer` where it is history.
    """

    opening: Tokens
    """What a dialogue with no caption starts with."""
    before_caption: Tokens
    answer_start: int
    end: int
    no_answer: Tokens
    """What follows an earlier message that has no answer."""
    after_caption: Tokens = field(default_factory=list)
    after_question: Tokens = field(default_factory=list)
    cue: Tokens = field(default_factory=list)
    after_answer: Tokens = field(default_factory=list)
    before_question: str = ""
    before_answer: str = ""


def plain_form(tokenizer: Any) -> PromptForm:
    """Give the form of lines that start with `Q:` and `A:`."""
    *after_question, answer_start = tokenizer.encode("\nA:", add_special_tokens=False)
    opening = opening_tokens(tokenizer)
    return PromptForm(
        opening,
        before_caption=opening,
        answer_start=answer_start,
        end=tokenizer.eos_token_id,
        no_answer=[answer_start],
        after_question=after_question,
        before_question="\nQ: ",
        before_answer=" ",
    )


def chat_form(tokenizer: Any) -> PromptForm | None:
    """Give the form of the tokenizer's chat template, if it has one that keeps each message.

    The caption is the system message. Messages with no answer between them are lines of one.
    """
    from jinja2 import TemplateError

    def encode(text: str) -> Tokens:
        return tokenizer.encode(text, add_special_tokens=False)

    def markup(*roles: str) -> list[Tokens]:
        with suppress(TemplateError):
            return list(map(encode, _between_messages(tokenizer.apply_chat_template, roles)))
        return []

    if not tokenizer.chat_template or not all(parts := markup("user", "assistant", "user") or [[]]):
        return None
    opening, _, after_answer, (*cue, answer_start) = parts
    # Where a template has no system role, the caption opens the first message.
    before_caption, after_caption, *_ = markup("system", "user") or (opening, encode("\n\n"))
    is_marked = after_answer[0] in tokenizer.added_tokens_decoder
    return PromptForm(
        opening,
        before_caption=before_caption,
        answer_start=answer_start,
        end=after_answer[0] if is_marked else tokenizer.eos_token_id,
        no_answer=encode("\n"),
        after_caption=after_caption,
        cue=cue,
        after_answer=after_answer,
    )


def _between_messages(template: Callable[..., str], roles: tuple[str, ...]) -> list[str]:
    """Give what a template writes before, between and after messages, or [] if it drops one."""
    messages = [{"role": role, "content": f"MESSAGE{n}"} for n, role in enumerate(roles)]
    # Some templates would have the model reason aloud before it answers.
    text = template(messages, tokenize=False, add_generation_prompt=True, enable_thinking=False)
    parts = re.split(r"MESSAGE\d", text)
    return parts if len(parts) == len(roles) + 1 else []

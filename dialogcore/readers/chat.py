"""Chats: a record for each dialogue, with a list of its messages, as in OpenAI's format.

The readers of assistants' exports turn their records into such chats.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from dialogcore.readers.common import fields
from dialogcore.readers.common.fields import (
    as_fields,
    as_id,
    as_text,
    dialogue_values,
    find,
    from_json_cell,
)
from dialogcore.readers.common.messages import (
    Message,
    find_layout,
    joined_parts,
    read_side_question,
)
from dialogcore.readers.common.pairing import Draft, add_items, in_order, sort_key, usable_keys
from dialogcore.readers.common.source import BadRecord, Fields, Record, Source, within
from dialogcore.transcripts import Transcript

_IDS = (*fields.DIALOGUE_IDS, "id", *fields.SHORT_IDS)


def matches(source: Source) -> bool:
    return bool(source.options.messages_field) or any(map(_list_name, source.sample))


def read(source: Source) -> Iterator[Draft]:
    for record in source.records:
        with source.checking(record.place):
            yield draft_chat(record, source)


def draft_chat(record: Record, source: Source, is_ordered: bool = False) -> Draft:
    """Give a record as a dialogue, with any side questions. One without an id gets its number."""
    options, given = source.options, record.fields
    listing = find(given, (), options.messages_field) or _list_name(given)
    if not listing:
        raise BadRecord(
            f"has no list of messages. Its fields are {fields.outline([given])}. {fields.FLAGS}"
        )
    flat = [name for name in given if not isinstance(given[name], list) and name != listing]
    id_name = find(given if options.id_field else flat, _IDS, options.id_field) or ""
    is_numbered = fields.is_missing(given.get(id_name))
    dialogue = Transcript(str(record.number) if is_numbered else as_id(given[id_name], id_name))
    dialogue.caption = as_text(given.get("caption"), "caption")
    dialogue.summary = as_text(given.get("summary"), "summary")
    used = {listing, id_name, "caption", "summary"}
    # The system prompt may stand beside the messages. It is the caption, as among them.
    system = find(given, ("system", "system_instruction")) or ""
    if isinstance(prompt := joined_parts(given.get(system), source.counts), str):
        dialogue.caption = "\n".join(filter(None, [dialogue.caption, as_text(prompt, system)]))
        dialogue.caption = dialogue.caption or None
        used.add(system)
    questions = _as_list(given.get("questions")) if listing != "questions" else None
    if questions is not None:
        used.add("questions")
    others = {name: value for name, value in given.items() if name not in used}
    dialogue.columns = dialogue_values(others, source.counts)
    draft = Draft(record.place, dialogue)
    if messages := _as_list(given[listing]):
        _add_messages(draft, messages, listing, source, is_ordered)
    elif str(given[listing]).startswith(("[{'", "['")):
        raise BadRecord(
            f"{listing}: holds a list as Python prints it, which is not JSON. From pandas, save "
            "with to_parquet, or with to_json(orient='records', lines=True)."
        )
    elif messages is None or not source.is_export:
        raise BadRecord(f"{listing}: should be a list with at least 1 item. Correct it.")
    if "questions" not in used and _is_meant_as_questions(given.get("questions")):
        raise BadRecord(
            'questions: should be a JSON list such as [{"question": "...", "answer": "..."}]. '
            "Correct it, or rename the field to keep it as a column."
        )
    for number, item in enumerate(questions or ()):
        _add_question(draft, f"questions[{number}]", item, source)
    return draft


def _is_meant_as_questions(value: Any) -> bool:
    """Tell one bare question, or a damaged list of them, from a plain column such as a count."""
    return "question" in value if isinstance(value, dict) else str(value).startswith("[{")


def _add_question(draft: Draft, place: str, item: Any, source: Source) -> None:
    if isinstance(item, str):
        item = parsed if isinstance(parsed := from_json_cell(item), dict) else {"question": item}
    with within(place):
        draft.questions.append(read_side_question(as_fields(item, source.options), source))


def draft_benchmark(
    record: Record, questions: Iterable[tuple[str, Fields, Any]], message_id: str, source: Source
) -> Draft:
    """Give a chat whose messages are in order, with side questions.

    Each comes with its place and its evidence: None, or values of the messages' `message_id`.
    """
    draft = draft_chat(record, source, is_ordered=True)
    draft.message_id = message_id
    for place, question, evidence in questions:
        if evidence is not None:
            draft.evidence[len(draft.questions)] = _leaves(evidence)
        _add_question(draft, place, question, source)
    return draft


def _leaves(value: Any) -> list[str]:
    """Give the values in nested lists and objects, as text."""
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return [leaf for item in items for leaf in _leaves(item)]
    return [str(value)]


def _add_messages(
    draft: Draft, messages: list[Any], listing: str, source: Source, is_ordered: bool
) -> None:
    placed = {f"{listing}[{n}]": message for n, message in enumerate(messages)}
    if all(isinstance(message, str) for message in messages):
        # `datasets` stores messages whose keys differ as a JSON text each.
        if not all(isinstance(from_json_cell(text), dict) for text in messages):
            draft.messages = [Message(as_text(text, place)) for place, text in placed.items()]
            return
        placed = {place: from_json_cell(text) for place, text in placed.items()}
    items = []
    for place, message in placed.items():
        with within(place):
            items.append(Record(place, as_fields(message, source.options)))
    layout = find_layout([item.fields for item in items], source)
    if order := find(items[0].fields, (), source.options.order_field):
        for item in items:
            with within(item.place):
                sort_key(item.fields.get(order), order)
    elif numbers := usable_keys(items, counter := find(items[0].fields, fields.ORDER)):
        # Numbers that start again, as with each session of a long chat, give no order.
        order = counter if len(set(numbers)) == len(numbers) else None
        is_ordered = is_ordered or numbers == sorted(numbers)
    ordered = items if is_ordered and not order else in_order(items, order, layout, source)
    add_items(draft, ordered, layout, source, within)


def _list_name(record: Fields) -> str | None:
    def holds_list(value: Any) -> bool:
        return _as_list(value) is not None or (isinstance(value, str) and value.startswith("[{'"))

    lists = (name for name in fields.MESSAGES if holds_list(record.get(name)))
    return next(lists, "messages" if "messages" in record else None)


def _as_list(value: Any) -> list[Any] | None:
    """Give a list, also from a CSV cell's JSON or `datasets`' object of a list for each field."""
    if isinstance(value, str) and value.startswith("["):
        value = from_json_cell(value)
    columns = list(value.values()) if isinstance(value, dict) else []
    if columns and all(isinstance(c, list) and len(c) == len(columns[0]) for c in columns):
        return [dict(zip(value, row, strict=True)) for row in zip(*columns, strict=True)]
    return value if isinstance(value, list) else None


def read_export(source: Source, as_chat: Callable[[Fields, Source], Fields]) -> Iterator[Draft]:
    """Read each record as the chat that `as_chat` makes of it, whose messages are in order."""
    source.is_export = True
    for record in source.records:
        with source.checking(record.place):
            try:
                chat = as_chat(record.fields, source)
            except (AttributeError, KeyError, TypeError) as error:
                raise BadRecord(f"lacks the export's form ({error!r}). Export it again.") from None
            yield draft_chat(record._replace(fields=chat), source, is_ordered=True)


def shown_branch(last: Any, parents: Mapping[Any, Any], source: Source) -> list[Any]:
    """Give the ids from the root to `last`, or else to the latest leaf, and count the others."""
    replied_to = set(parents.values())
    last = last or next((name for name in reversed(list(parents)) if name not in replied_to), None)
    if parents and last not in parents:
        raise BadRecord(f"its latest message, {last}, is missing. Export it again.")
    branch, unvisited = [], dict(parents)
    while last in unvisited:
        branch.append(last)
        last = unvisited.pop(last)
    if unvisited:
        source.counts["messages_left_out_on_other_branches"] += len(unvisited)
    return branch[::-1]

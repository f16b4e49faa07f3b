"""Examples in the NOESIS challenge's form, as files and tables. Their text is model-written."""

import json

from dialogcore.readers import noesis
from dialogcore.storage.tables import write_split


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

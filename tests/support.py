"""Builders that several test files share. All dialogues in the tests are model-written."""

import json
import os
import signal
import subprocess
import sysconfig
import time
from contextlib import contextmanager
from pathlib import Path

from dialogcore.readers import avsd
from dialogcore.transcripts import to_shards
from pdc.graph.declarations import STEPS
from pdc.graph.settings import GraphSettings
from pdc.graph.steps import build_in_memory

ROOT = Path(__file__).parent.parent
SAMPLE = ROOT / "data/sample/avsd"
STORED = ROOT / "tests/formats/1"
RELEASES = sorted(file.parent for file in STORED.parent.glob("*/surface.json"))
STORED_DIALOGUE = [
    ("Who is in the kitchen?", "A man is there."),
    ("Is there a sofa?", "Yes, and a lamp."),
    ("What does he hold?", "He holds a cup."),
    ("Does he sit on the couch?", "He sits with the cup."),
]
RULES = GraphSettings(resolver="rules", coverage="count")
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


def entry(turns, video="V"):
    return {"image_id": video, "dialog": [{"question": q, "answer": a} for q, a in turns]}


def write_dialogues(path, *entries):
    path.write_text(json.dumps({"dialogs": list(entries)}))
    return path


def write_chats(path, numbers):
    """Shop chats, in which the answers name the item that was asked about."""
    items = ("lamp", "kettle", "chair", "clock", "mirror", "blanket", "bottle", "ladder")

    def chat(number):
        item = items[number % len(items)]
        texts = [f"Do you have the {item} of order {number}?", f"Yes, the {item} is in stock."]
        texts += ["When will it arrive?", f"The {item} arrives on Monday."]
        roles = ("user", "assistant") * 2
        messages = [{"role": r, "content": t} for r, t in zip(roles, texts, strict=True)]
        return json.dumps({"id": f"c{number}", "messages": messages})

    path.parent.mkdir(exist_ok=True)
    path.write_text("\n".join(map(chat, numbers)))
    return path


def tables_of(*entries, settings=RULES, steps=STEPS):
    (shard,) = to_shards([avsd._transcript(Path("test"), e, "") for e in entries], "test")
    return build_in_memory(shard, settings, steps)


def rows_of(turns, table, **options):
    return tables_of(entry(turns), **options)[table].to_pylist()


def environment(**extra):
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    return os.environ | {"PATH": path} | extra


def run(*command, cwd=None, fails=False, **variables):
    done = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env=environment(**variables),
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert bool(done.returncode) == fails, done.stdout + done.stderr[-4000:]
    assert "Traceback" not in done.stdout + done.stderr
    return done


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@contextmanager
def started(*command, cwd, stderr=None, **variables):
    process = subprocess.Popen(
        command,
        cwd=cwd,
        env=environment(**variables),
        stdout=subprocess.PIPE,
        stderr=stderr,
        text=True,
        process_group=0,
        # Tests run as a shell's background job would hand down an ignored Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    with process:
        try:
            yield process
        finally:
            process.terminate()

"""`turnpath chat`: answering questions one at a time, with the dialogue so far as history."""

import contextlib
import io
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from dialogcore.errors import TurnpathError
from dialogcore.text.cleanup import mend, sentence_case
from dialogcore.transcripts import Transcript
from pdc.config import SearchConfig
from pdc.data.dialogues import Features
from pdc.model.folder import SavedModel, load_model
from turnpath.api.answering import answer_with_features
from turnpath.api.given import read_given
from turnpath.api.videos import VideoSource, watch


@dataclass
class Chat:
    model: SavedModel
    name: str
    caption: str | None
    features: Mapping[str, Features]
    turns: list[tuple[str, str]] = field(default_factory=list)

    def ask(self, question: str) -> tuple[str, list[int]]:
        """Answer a question and add it to the history. Give the answer and its reasoning path."""
        # The model reads no further back, so a late turn costs no more than an early one.
        skipped = max(len(self.turns) + 1 - self.model.network.config.max_turns, 0)
        (dialogue,) = read_given({self.name: [*self.turns[skipped:], (question, None)]})
        dialogue = replace(dialogue, id=self.name, caption=self.caption)
        (found,) = answer_with_features(self.model, [dialogue], SearchConfig(), self.features)
        self.turns.append((question, found.text))
        return found.text, [turn + skipped for turn in found.path]


def start_chat(folder: Path, caption: str | None, source: VideoSource) -> Chat:
    """Load the model, prepare the video, and print what the answers will rest on."""
    video, describing = source.files, source.describing
    name = video.stem if isinstance(video, Path) else "chat"
    model = load_model(folder)
    streams, reads_captions = model.network.video_widths, model.network.config.captions != "none"
    watched = watch(model, [Transcript(name, caption=caption)], source)
    (dialogue,), described = watched.dialogues, watched.descriptions
    if describing and name in described:
        seen, heard = described[name].seen, described[name].heard
        print("Generated description, which may be wrong:")
        print(f"  Seen by {describing.vision_model}: {seen or '(no picture)'}")
        print(f"  Heard by {describing.speech_model}: {heard or '(no speech)'}")
    if video and not streams:
        read = "the caption" if reads_captions and dialogue.caption else "the questions"
        print(f"This model was trained without video features, so it reads only {read}.")
    if streams and not video:
        print("This model was trained with video features. Without --video, they are blank.")
    if caption and not reads_captions:
        print("This model was trained without captions, so it doesn't read this one.")
    return Chat(model, name, dialogue.caption, watched.features)


def converse(chat: Chat) -> None:
    """Answer each line of standard input, until it ends."""
    for question in _questions(chat):
        try:
            text, path = chat.ask(question)
        except TurnpathError as error:
            if not sys.stdin.isatty():
                raise TurnpathError(f"Question {len(chat.turns) + 1}: {error}") from None
            print(f"Error: {error}", file=sys.stderr)
            continue
        print(f"A{path[0]}: {sentence_case(mend(text).text)}")
        earlier = "".join(f" -> {turn} ({chat.turns[turn - 1][0]})" for turn in path[1:])
        print(f"    path: {path[0]}{earlier or ' (no earlier turn)'}", flush=True)


def _questions(chat: Chat) -> Iterator[str]:
    if not sys.stdin.isatty():
        if isinstance(sys.stdin, io.TextIOWrapper):
            sys.stdin.reconfigure(encoding="utf-8-sig", errors="replace")
        for question in filter(None, map(str.strip, sys.stdin)):
            print(f"Q{len(chat.turns) + 1}: {question}")
            yield question
        return
    with contextlib.suppress(ImportError):
        # Its import gives `input` line editing.
        import readline  # noqa: F401
    print("Type a question and press Enter. Ctrl-D ends the chat.")
    with contextlib.suppress(EOFError, KeyboardInterrupt):
        while True:
            if question := input(f"Q{len(chat.turns) + 1}: ").strip():
                yield question
    print()

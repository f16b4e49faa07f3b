"""The terminal of `turnpath chat`: reading questions, and printing answers with their paths."""

import contextlib
import io
import sys
from collections.abc import Iterator
from pathlib import Path

from dialogcore.errors import TurnpathError
from dialogcore.text.cleanup import mend, sentence_case
from dialogcore.transcripts import Transcript
from pdc.model.folder import load_model
from turnpath.api.answering import Chat
from turnpath.api.videos import VideoSource, encode_videos


def start_chat(folder: Path, caption: str | None, source: VideoSource) -> Chat:
    """Load the model, prepare the video, and print what the answers will rest on."""
    video, describing = source.files, source.describing
    name = video.stem if isinstance(video, Path) else "chat"
    model = load_model(folder)
    streams, reads_captions = model.network.video_widths, model.network.config.captions != "none"
    inputs = encode_videos(model, [Transcript(name, caption=caption)], source)
    (dialogue,), described = inputs.dialogues, inputs.descriptions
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
    return Chat(model, name, dialogue.caption, inputs.features)


def run_chat(chat: Chat) -> None:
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

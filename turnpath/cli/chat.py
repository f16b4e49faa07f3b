"""The terminal of `turnpath chat`: reading questions, and printing answers with their paths."""

import contextlib
import io
import re
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from dialogcore.errors import TurnpathError, first_few
from dialogcore.readers.dialogue_files import read_dialogue_file
from dialogcore.readers.options import ReadOptions
from dialogcore.text.cleanup import mend, sentence_case
from dialogcore.transcripts import Transcript, Turn
from pdc.config import SearchConfig
from turnpath.api.answering import load_any_model
from turnpath.api.chat import Chat
from turnpath.api.chat_model import ChatModel
from turnpath.api.videos import VideoSource, encode_videos
from turnpath.cli.options import print_counts

_QUOTED_CHARACTERS = 120
_LAST_WORD = re.compile(r"\s+\S*\Z")


def read_history(file: Path, name: str | None, reading: ReadOptions) -> Transcript:
    """Give the messages of a file's one dialogue, or of the one with the id `name`."""
    counts: Counter[str] = Counter()
    dialogues = {one.id: one for one in read_dialogue_file(file, counts, reading)}
    ids = list(dialogues)
    if name not in ids and (name or ids[1:]):
        cause = f"has no dialogue '{name}'" if name else f"has {len(ids):,} dialogues"
        raise TurnpathError(f"{file}: {cause}. With --dialogue, name one of: {first_few(ids)}.")
    chosen = dialogues[name or ids[0]]
    print_counts({what: count for what, count in counts.items() if "_kept_" not in what})
    asked = len(chosen.turns) - len(chosen.messages)
    left_out = f", without its side questions ({asked})" if asked else ""
    print(f"Read {len(chosen.messages):,} turns of '{chosen.id}'{left_out}.")
    return replace(chosen, turns=chosen.messages)


def start_chat(
    folder: Path,
    caption: str | None,
    source: VideoSource,
    earlier: Transcript | None = None,
    budget: int | None = None,
) -> Chat:
    """Load the model, prepare the video, and print what the answers will rest on."""
    video, describing, earlier = source.files, source.describing, earlier or Transcript("chat")
    name = video.stem if isinstance(video, Path) else earlier.id
    model, caption = load_any_model(folder, None, budget), caption or earlier.caption
    streams, reads_captions = model.network.video_widths, model.network.config.captions != "none"
    inputs = encode_videos(model, [replace(earlier, id=name, caption=caption)], source)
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
    return Chat(model, dialogue, inputs.features)


def run_chat(chat: Chat, beam_size: int | None, max_words: int | None) -> None:
    """Answer each line of standard input, until it ends."""
    config, is_untrained = chat.model.network.config, isinstance(chat.model, ChatModel)
    search = SearchConfig(beam_size or (1 if is_untrained else SearchConfig.beam_size), max_words)
    for question in _questions(chat):
        printer = _AnswerPrinter(len(chat.turns) + 1, config.keeps_text)
        try:
            answered = chat.ask(question, search, printer.show_start)
        except TurnpathError as error:
            if not sys.stdin.isatty():
                raise TurnpathError(f"Question {len(chat.turns) + 1}: {error}") from None
            print(f"Error: {error}", file=sys.stderr)
            continue
        printer.finish(answered.text)
        if answered.reached_limit:
            print("    (stopped at the length limit, which --max-words sets)", file=sys.stderr)
        if config.has_paths or is_untrained:
            turn, *steps = answered.path
            earlier = "".join(f" -> {n} ({_quoted(chat.turns[n - 1])})" for n in steps)
            print(f"    path: {turn}{earlier or ' (no earlier turn)'}", flush=True)


class _AnswerPrinter:
    """Prints an answer as it grows."""

    def __init__(self, turn: int, keeps_text: bool) -> None:
        self._label, self._keeps_text, self._printed = f"A{turn}: ", keeps_text, ""

    def show_start(self, text: str) -> None:
        # The last word can still change, and so can the space before it.
        self._extend_to(_LAST_WORD.sub("", self._line(text)))

    def finish(self, text: str) -> None:
        if not self._line(text).startswith(self._printed):
            self._printed = ""
            print()
        self._extend_to(self._line(text))
        print(flush=True)

    def _line(self, text: str) -> str:
        return self._label + (text if self._keeps_text else sentence_case(mend(text).text))

    def _extend_to(self, line: str) -> None:
        if line.startswith(self._printed):
            print(line.removeprefix(self._printed), end="", flush=True)
            self._printed = line


def _quoted(turn: Turn) -> str:
    said = " ".join((f"{turn.speaker}: " * bool(turn.speaker) + turn.question).split())
    return said if len(said) <= _QUOTED_CHARACTERS else said[: _QUOTED_CHARACTERS - 3] + "..."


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

"""What `turnpath explain` was asked for, and reading the dialogues that it names."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from dialogcore.readers.dialogue_files import is_corpus_folder, read_dialogue_file, split_name
from dialogcore.readers.options import ReadOptions
from dialogcore.transcripts import Transcript, Turn
from turnpath.api.tables import open_tables
from turnpath.explain.selection import Choice, Chosen


@dataclass(frozen=True)
class Request:
    source: Path
    model: Path | None = None
    choice: Choice = field(default_factory=Choice)
    turn: int | None = None
    """The turn at which each dialogue opens."""
    answers: Path | None = None
    features: Path | None = None
    videos: Sequence[Path] = ()
    no_video: bool = False
    reading: ReadOptions | None = None

    @property
    def is_tables_folder(self) -> bool:
        return self.source.is_dir() and not is_corpus_folder(self.source)

    def read_dialogues(self, counts: Counter[str]) -> tuple[Chosen, list[Transcript]]:
        """Give the chosen dialogues' texts. `counts` gets what a file's reader left out."""
        source = self.source
        if not self.is_tables_folder:
            every = {one.id: one for one in read_dialogue_file(source, counts, self.reading)}
            lengths = {name: len(dialogue.turns) for name, dialogue in every.items()}
            chosen = self.choice.among(lengths, split_name(source), source)
            return chosen, [every[name] for name in chosen.ids]
        tables, dialogues = open_tables(source), []
        chosen = self.choice.in_tables(tables)
        for name in chosen.ids:
            (head,), rows = (tables.rows(t, name, chosen.split) for t in ("dialogues", "turns"))
            turns = [Turn(row["question"], row["answer"], row["speaker"]) for row in rows]
            dialogues.append(Transcript(name, turns, head["caption"], head["summary"]))
        return chosen, dialogues

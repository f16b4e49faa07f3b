"""A reader for plays, and a kind of corpus for lists of questions and answers."""

import turnpath
from dialogcore.transcripts import Transcript, Turn, to_shards
from turnpath.flows.corpora.description import WithFeatures, WithMinedExamples


@turnpath.register.reader("play")
def play(path):
    """Read a .play file: a line is "SPEAKER: text", and an empty line ends a scene."""
    if path.suffix != ".play":
        return
    for scene in path.read_text(encoding="utf-8-sig").strip().split("\n\n"):
        lines = (line.split(": ", 1) for line in scene.splitlines())
        yield {"messages": [{"speaker": speaker, "text": text} for speaker, text in lines]}


@turnpath.register.corpus("faq")
class Faq(WithFeatures, WithMinedExamples):
    """Text files in which each line has a question, the separator, and its answer."""

    feeds = ("pdc", "stm")
    read_keys = ("separator",)

    separator: str

    def read(self, split, counts):
        lines = self.files[split].read_text(encoding="utf-8-sig").splitlines()
        turns = (Turn(*line.split(self.separator, 1)) for line in lines if line)
        return to_shards((Transcript(str(n), [turn]) for n, turn in enumerate(turns)), split)

"""Answering with a PDC model: graphs built as they were for training, then last questions."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from dialogcore.errors import TurnpathError
from dialogcore.readers.dialogue_files import read_dialogue_file
from dialogcore.readers.options import ReadOptions
from dialogcore.runtime.blame import blaming_dialogue
from dialogcore.runtime.progress import with_progress
from dialogcore.storage.files import write_json
from dialogcore.transcripts import Transcript, to_shards
from pdc.config import SearchConfig
from pdc.data.dialogues import Features
from pdc.graph.declarations import UP_TO_EDGES
from pdc.graph.settings import GraphSettings
from pdc.graph.steps import build_in_memory
from pdc.inference.answering import CUTS, Entries, answer_last_questions, result_file
from pdc.inference.reranking import RerankedModel
from pdc.model.folder import SavedModel, load_model
from pdc.video.settings import DescriptionSettings
from stm.inference.ranking import load_scorer
from turnpath.api.given import SPLIT, Dialogues, read_given
from turnpath.api.out_path import check_out_file
from turnpath.api.videos import IN_PYTHON, VideoInputs, Videos, VideoSource, encode_videos


@dataclass(frozen=True)
class Answer:
    """The answer to a dialogue's last question."""

    text: str
    path: list[int]
    """The predicted reasoning path, which starts with the turn that was answered."""
    generated_caption: str | None = None
    """The description of the video that the model read, if one was generated."""
    cut: dict[str, int] = field(default_factory=dict)
    """How much the model left unread, if anything: `turns_cut`, `texts_cut` and `tokens_cut`."""


class Answerer:
    """Answers questions with a PDC model. `load_answerer` makes one."""

    def __init__(self, model: SavedModel, describing: DescriptionSettings) -> None:
        self._model, self._describing = model, describing

    def answer(
        self,
        dialogues: Dialogues,
        search: SearchConfig | None = None,
        *,
        features: str | Path | None = None,
        no_video: bool = False,
        videos: Videos | None = None,
        describe: bool = True,
    ) -> dict[str, Answer]:
        """Answer each dialogue's last question, whether or not its answer is given.

        `videos` are video files. With `describe`, each also gets a generated caption.
        """
        streams = self._model.network.video_widths
        if streams and not (features or videos or no_video):
            raise TurnpathError(
                f"The model was trained with features ({', '.join(streams)}). Give `videos`, or "
                "`features`, the folder of those folders, or answer from the text with `no_video`."
            )
        root = Path(features) if features else None
        describing = self._describing if describe else None
        source = VideoSource() if no_video else VideoSource(root, videos, describing, IN_PYTHON)
        inputs = encode_videos(self._model, read_given(dialogues), source)
        entries = _answer(self._model, inputs, search or SearchConfig())
        return {entry["image_id"]: _as_answer(entry) for _, entry in sorted(entries.items())}


def load_answerer(
    folder: str | Path,
    *,
    reranker: str | Path | None = None,
    vision_model: str | Path = DescriptionSettings.vision_model,
    speech_model: str | Path = DescriptionSettings.speech_model,
) -> Answerer:
    """Load a PDC model such as `models/pdc`, and any STM model that reranks its answers.

    The other two models describe video files, and are loaded only when they first do.
    """
    describing = DescriptionSettings(str(vision_model), str(speech_model))
    return Answerer(_load(folder, reranker), describing)


@dataclass
class Chat:
    """Answers questions one at a time, with the dialogue so far as history."""

    model: SavedModel
    name: str
    caption: str | None
    features: Mapping[str, Features]
    turns: list[tuple[str, str]] = field(default_factory=list)

    def ask(self, question: str) -> tuple[str, list[int]]:
        """Answer a question and add it to the history. Give the answer and its reasoning path."""
        # Earlier turns are forgotten, so that a late turn costs no more than an early one.
        skipped = max(len(self.turns) + 1 - self.model.network.config.max_turns, 0)
        (dialogue,) = read_given({self.name: [*self.turns[skipped:], (question, None)]})
        dialogue = replace(dialogue, id=self.name, caption=self.caption)
        inputs = VideoInputs([dialogue], self.features, {})
        (found,) = map(_as_answer, _answer(self.model, inputs, SearchConfig()).values())
        self.turns.append((question, found.text))
        return found.text, [turn + skipped for turn in found.path]


def answer_file(
    folder: Path,
    file: Path,
    out: Path,
    search: SearchConfig,
    source: VideoSource,
    reranker: Path | None,
    reading: ReadOptions,
) -> Counter[str]:
    """Answer a file's dialogues, write the result file, and give the counts."""
    check_out_file(out, file, folder, reranker)
    counts: Counter[str] = Counter()
    dialogues, model = read_dialogue_file(file, counts, reading), _load(folder, reranker)
    inputs = encode_videos(model, dialogues, source)
    entries = _answer(model, inputs, search)
    blank = model.network.video_widths and not (source.features or source.files)
    remarks = {"video": "blank, though trained with video"} if blank else {}
    write_json(out, result_file(model, search, entries, **remarks))
    return counts + Counter(
        answers_out=sum(len(entry["dialog"]) for entry in entries.values()),
        captions_generated=len(inputs.descriptions),
        dialogues_read_only_in_part=sum(map(_is_cut, entries.values())),
    )


def _load(folder: str | Path, reranker: str | Path | None) -> SavedModel:
    model = load_model(Path(folder))
    return RerankedModel(**vars(model), score=load_scorer(Path(reranker))) if reranker else model


def _answer(model: SavedModel, inputs: VideoInputs, search: SearchConfig) -> Entries:
    """Build the graphs that the model reads, if any, and answer each dialogue's last question."""
    shards = list(to_shards(list(map(_up_to_last_question, inputs.dialogues)), SPLIT))
    config, settings = model.network.config, GraphSettings.from_stored(model.graph)
    steps = [*UP_TO_EDGES] if config.propagates else []
    steps += ["relevance"] if config.reads_relevance else []
    answer, entries = partial(answer_last_questions, model, search, inputs.features), Entries()
    for shard in with_progress(shards, len(shards), "answering"):
        entries |= blaming_dialogue(answer, build_in_memory(shard, settings, steps))
    for entry in entries.values():
        if entry["image_id"] in inputs.descriptions:
            entry["generated_caption"] = inputs.descriptions[entry["image_id"]].caption
    return entries


def _is_cut(entry: Mapping[str, Any]) -> bool:
    return any(key in turn for turn in entry["dialog"] for key in CUTS)


def _as_answer(entry: Mapping[str, Any]) -> Answer:
    (turn,) = entry["dialog"]
    cut = {key: turn[key] for key in CUTS if key in turn}
    return Answer(turn["answer"], turn["path"], entry.get("generated_caption"), cut)


def _up_to_last_question(dialogue: Transcript) -> Transcript:
    """Leave out any last turns that have an answer and no question."""
    asked = [
        n for n, turn in enumerate(dialogue.turns, start=1) if turn.question or not turn.answer
    ]
    return replace(dialogue, turns=dialogue.turns[: max(asked, default=None)])

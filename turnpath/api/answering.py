"""Answering with a PDC model: graphs built as they were for training, then last questions."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from dialogcore.errors import TurnpathError
from dialogcore.readers.dialogue_files import read_dialogue_file
from dialogcore.readers.options import ReadOptions
from dialogcore.runtime.blame import blaming_dialogue
from dialogcore.runtime.progress import with_progress
from dialogcore.storage.files import write_json
from dialogcore.transcripts import Transcript, to_shards
from pdc.config import SearchConfig
from pdc.graph.declarations import UP_TO_EDGES
from pdc.graph.settings import GraphSettings
from pdc.graph.steps import build_in_memory
from pdc.inference.answering import CUTS, Entries, answer_last_questions, count_answers, result_file
from pdc.inference.reranking import RerankedModel
from pdc.model.folder import SavedModel, load_model
from pdc.video.settings import DescriptionSettings
from stm.inference.ranking import load_scorer
from turnpath.api.chat_model import ChatModel, is_chat_model, load_chat_model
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
    side_answers: list["Answer"] = field(default_factory=list)
    """For a dialogue with side questions, the answer to each of them, this one included."""


class Answerer:
    """Answers questions with a PDC model or a chat model. `load_answerer` makes one."""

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
        """Answer each dialogue's last question and any side questions, answered already or not.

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
        return {
            entry["image_id"]: _as_answer(entry, inputs.dialogues[position].turns[-1].is_side)
            for position, entry in sorted(entries.items())
        }


def load_answerer(
    folder: str | Path,
    *,
    reranker: str | Path | None = None,
    vision_model: str | Path = DescriptionSettings.vision_model,
    speech_model: str | Path = DescriptionSettings.speech_model,
    budget: int | None = None,
) -> Answerer:
    """Load a PDC model such as `models/pdc`, and any STM model that reranks its answers.

    The other two models describe video files, and are loaded only when they first do. `folder` may
    also name a Hugging Face chat model, which then reads `budget` tokens of earlier turns.
    """
    describing = DescriptionSettings(str(vision_model), str(speech_model))
    return Answerer(load_any_model(folder, reranker, budget), describing)


def answer_file(
    folder: Path,
    file: Path,
    out: Path,
    search: SearchConfig,
    source: VideoSource,
    reranker: Path | None,
    reading: ReadOptions,
    budget: int | None = None,
) -> Counter[str]:
    """Answer a file's dialogues, write the result file, and give the counts."""
    check_out_file(out, file, folder, reranker)
    counts: Counter[str] = Counter()
    dialogues = read_dialogue_file(file, counts, reading)
    model = load_any_model(folder, reranker, budget)
    inputs = encode_videos(model, dialogues, source)
    entries = _answer(model, inputs, search)
    blank = model.network.video_widths and not (source.features or source.files)
    remarks = {"video": "blank, though trained with video"} if blank else {}
    write_json(out, result_file(model, search, entries, **remarks))
    counts["captions_generated"] = len(inputs.descriptions)
    counts["dialogues_read_only_in_part"] = sum(map(_is_cut, entries.values()))
    return counts + Counter(count_answers(entries))


def load_any_model(
    source: str | Path, reranker: str | Path | None, budget: int | None
) -> SavedModel:
    """Load a PDC model's folder, or a chat model by its name or folder."""
    if is_chat_model(source):
        if reranker:
            raise TurnpathError(f"reranker: only a PDC model takes one, and {source} is none.")
        return load_chat_model(source, budget)
    model = load_model(Path(source))
    if budget is not None:
        raise TurnpathError(
            f"budget: is for a Hugging Face chat model, and {source} reads as it was trained to. "
            "Leave it out."
        )
    return RerankedModel(**vars(model), score=load_scorer(Path(reranker))) if reranker else model


def with_graphs(model: SavedModel, shard: Mapping[str, pa.Table]) -> dict[str, pa.Table]:
    """Add the tables that the model reads, if any, built as they were for its training."""
    config = model.network.config
    steps = [*UP_TO_EDGES] if config.reads_graph else []
    steps += ["relevance"] if config.reads_relevance else []
    return build_in_memory(shard, GraphSettings.from_stored(model.graph), steps)


def _answer(model: SavedModel, inputs: VideoInputs, search: SearchConfig) -> Entries:
    """Answer each dialogue's side questions, or else its last question."""
    dialogues, entries = list(map(_up_to_last_question, inputs.dialogues)), Entries()
    if isinstance(model, ChatModel):
        entries = model.answer(dialogues, search)
    else:
        shards = list(to_shards(dialogues, SPLIT))
        answer = partial(answer_last_questions, model, search, inputs.features)
        for shard in with_progress(shards, len(shards), "answering"):
            entries |= blaming_dialogue(answer, with_graphs(model, shard))
    for entry in entries.values():
        if entry["image_id"] in inputs.descriptions:
            entry["generated_caption"] = inputs.descriptions[entry["image_id"]].caption
    return entries


def _is_cut(entry: Mapping[str, Any]) -> bool:
    return any(key in turn for turn in entry["dialog"] for key in CUTS)


def _as_answer(entry: Mapping[str, Any], has_side_questions: bool) -> Answer:
    answers = []
    for turn in entry["dialog"]:
        cut = {key: turn[key] for key in CUTS if key in turn}
        answers.append(Answer(turn["answer"], turn["path"], entry.get("generated_caption"), cut))
    return replace(answers[-1], side_answers=answers if has_side_questions else [])


def _up_to_last_question(dialogue: Transcript) -> Transcript:
    """Leave out any last turns that have an answer and no question."""
    asked = [
        n for n, turn in enumerate(dialogue.turns, start=1) if turn.question or not turn.answer
    ]
    return replace(dialogue, turns=dialogue.turns[: max(asked, default=None)])

"""Answering with a PDC model: graphs built as they were for training, then last questions."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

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
from pdc.inference.answering import DialogueAnswer, answer_tables, result_entries, result_file
from pdc.inference.reranking import Reranker
from pdc.model.folder import SavedModel, load_model
from pdc.video.settings import DescriptionSettings
from stm.inference.reranking import score_texts
from stm.model.folder import load_models
from turnpath.api.given import SPLIT, Dialogues, read_given
from turnpath.api.out_path import check_out_file
from turnpath.api.videos import IN_PYTHON, Videos, VideoSource, encode_videos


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

    def __init__(
        self, model: SavedModel, reranker: Reranker | None, describing: DescriptionSettings
    ) -> None:
        self._model, self._reranker, self._describing = model, reranker, describing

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
        found = answer_dialogues(
            self._model, inputs.dialogues, search or SearchConfig(), inputs.features, self._reranker
        )
        captions = {name: made.caption for name, made in inputs.descriptions.items()}
        return {
            a.dialogue_id: Answer(a.text, a.path, captions.get(a.dialogue_id), dict(a.cut))
            for a in found
        }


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
    return Answerer(load_model(Path(folder)), _load_reranker(reranker), describing)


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
        # The model reads no further back, so a late turn costs no more than an early one.
        skipped = max(len(self.turns) + 1 - self.model.network.config.max_turns, 0)
        (dialogue,) = read_given({self.name: [*self.turns[skipped:], (question, None)]})
        dialogue = replace(dialogue, id=self.name, caption=self.caption)
        (found,) = answer_dialogues(self.model, [dialogue], SearchConfig(), self.features)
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
    dialogues, model = read_dialogue_file(file, counts, reading), load_model(folder)
    scorer = _load_reranker(reranker)
    inputs = encode_videos(model, dialogues, source)
    answers = answer_dialogues(model, inputs.dialogues, search, inputs.features, scorer)
    blank = model.network.video_widths and not (source.features or source.files)
    remarks = {"video": "blank, though trained with video"} if blank else {}
    remarks |= {"reranker": "stm"} if reranker else {}
    entries = result_entries(answers)
    for entry in entries.values():
        if entry["image_id"] in inputs.descriptions:
            entry["generated_caption"] = inputs.descriptions[entry["image_id"]].caption
    write_json(out, result_file(model, search, entries, **remarks))
    partly_read = sum(bool(answer.cut) for answer in answers)
    return counts + Counter(
        answers_out=len(answers),
        captions_generated=len(inputs.descriptions),
        dialogues_read_only_in_part=partly_read,
    )


def answer_dialogues(
    model: SavedModel,
    dialogues: Sequence[Transcript],
    search: SearchConfig,
    features: Mapping[str, Features],
    reranker: Reranker | None = None,
) -> list[DialogueAnswer]:
    """Build the dialogues' graphs, and answer their last questions in the order given."""
    shards = list(to_shards(list(map(_up_to_last_question, dialogues)), SPLIT))
    settings = GraphSettings.from_stored(model.graph)
    steps = (*UP_TO_EDGES, "relevance") if model.network.config.reads_relevance else UP_TO_EDGES
    answer = partial(answer_tables, model, search=search, videos=features, reranker=reranker)
    answers = []
    for shard in with_progress(shards, len(shards), "answering"):
        answers += blaming_dialogue(answer, build_in_memory(shard, settings, steps))
    return sorted(answers, key=lambda answer: answer.position)


def _load_reranker(folder: str | Path | None) -> Reranker | None:
    return partial(score_texts, load_models(Path(folder))) if folder else None


def _up_to_last_question(dialogue: Transcript) -> Transcript:
    """Leave out any last turns that have an answer and no question."""
    asked = [
        n for n, turn in enumerate(dialogue.turns, start=1) if turn.question or not turn.answer
    ]
    return replace(dialogue, turns=dialogue.turns[: max(asked, default=None)])

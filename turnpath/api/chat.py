"""A dialogue that goes on, in which a model answers one question at a time."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from dialogcore.transcripts import Transcript, Turn, to_shards
from pdc.config import SearchConfig
from pdc.data.dialogues import Features, gather_dialogues
from pdc.data.rows import Row
from pdc.inference.answering import RowAnswer, answer_rows
from pdc.model.folder import SavedModel
from turnpath.api.answering import with_graphs
from turnpath.api.chat_model import ChatModel, IndexedDialogue
from turnpath.api.given import SPLIT, read_given


class Chat:
    """Answers questions with the dialogue so far as history."""

    def __init__(
        self, model: SavedModel, dialogue: Transcript, videos: Mapping[str, Features]
    ) -> None:
        self.model, self.turns = model, list(dialogue.turns)
        self._dialogue, self._videos = dialogue, videos
        self._indexed = IndexedDialogue(model, dialogue) if isinstance(model, ChatModel) else None

    def ask(self, question: str, search: SearchConfig, on_text: Callable[[str], None]) -> RowAnswer:
        """Answer a question and add it to the history. `on_text` gets the answer as it grows."""
        (turn,) = read_given({"question": [(question, None)]})[0].turns
        asked = replace(turn, is_side=_is_among_people(self._dialogue.turns))
        row, path = self._indexed.row(asked) if self._indexed else (self._row(asked), [])
        (answered,) = answer_rows(
            self.model, [row], search, on_tokens=lambda tokens: on_text(self.model.text(tokens))
        )
        self.turns.append(replace(turn, answer=answered.text))
        if self._indexed:
            self._indexed.append(self.turns[-1])
        return replace(answered, path=answered.path + path)

    def _row(self, asked: Turn) -> Row:
        config = self.model.network.config
        # Turns that it can't read are left out, so that a late turn costs as much as an early one.
        skipped = 0 if config.retrieves else max(len(self.turns) + 1 - config.max_turns, 0)
        (shard,) = to_shards([replace(self._dialogue, turns=[*self.turns[skipped:], asked])], SPLIT)
        (dialogue,) = gather_dialogues(with_graphs(self.model, shard), config.captions)
        dialogue.video = self._videos[dialogue.dialogue_id]
        (row,) = self.model.rows(dialogue, [len(dialogue.turns)])
        return replace(row, numbers=[number + skipped for number in row.numbers])


def _is_among_people(turns: list[Turn]) -> bool:
    """Tell whether these are plain messages, which a question is about and is no part of."""
    return bool(turns) and all(turn.answer is None for turn in turns)

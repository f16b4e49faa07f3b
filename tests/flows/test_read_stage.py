"""In a workspace, a reader's advice names the keys of params.yaml."""

import json
from types import SimpleNamespace

import pytest

from dialogcore.errors import TurnpathError
from turnpath.flows.corpora.dialogues import Dialogues
from turnpath.flows.corpora.noesis import Noesis
from turnpath.flows.stages.corpus import read

EXAMPLE = {"example-id": 1, "messages-so-far": [{"utterance": "Hi"}]}


@pytest.mark.parametrize(
    ("kind", "content", "advice"),
    [
        (Dialogues, "room,who,said\na,me,Hi", "chats.reading.id_field, chats.reading.text_field"),
        (Dialogues, "id,kind,text\na,user,Hi\na,bot,So", "Set chats.reading.speaker_field to kind"),
        (Dialogues, "id,text\na,Hi\n,So", "chats.reading.skip_bad_records: true skips"),
        (Noesis, json.dumps([EXAMPLE]), "name its file with chats.pool"),
    ],
)
def test_advice_names_keys_and_no_flags(tmp_path, monkeypatch, kind, content, advice):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "file").write_text(content)
    more = {"answers": {}} if kind is Noesis else {}
    corpus = kind(files={"train": "file"}, train="train", valid=None, tests=[], **more)
    with pytest.raises(TurnpathError, match=rf"{advice}.*params\.yaml") as refusal:
        read.run(SimpleNamespace(corpus=corpus, corpus_name="chats", item="train"))
    assert "--" not in str(refusal.value)

import gzip

import numpy as np
import pytest
from gensim.models import KeyedVectors

from dialogcore.errors import TurnpathError
from dialogcore.text import vectors

GLOVE = "cup 1 0 0\n. . . 0 0 1\nmug 0.6 0.8 0\n"


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(vectors, "user_cache_path", lambda *_, **__: tmp_path)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("glove.txt", GLOVE.encode()),
        ("windows.txt", (GLOVE + "\n").replace("\n", "\r\n").encode("utf-8-sig")),
        ("word2vec.txt.gz", gzip.compress(f"3 3\n{GLOVE}".encode())),
    ],
)
def test_text_files(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    loaded = vectors.file_vectors(str(tmp_path / name))
    assert loaded.similarity("cup", "mug") == pytest.approx(0.6)
    assert loaded[". . ."].tolist() == [0, 0, 1]
    assert isinstance(loaded.vectors, np.memmap)


def test_binary_word2vec(tmp_path):
    written = KeyedVectors(2)
    written.add_vectors(["cup", "mug"], np.array([[1, 0], [0.6, 0.8]]))
    written.save_word2vec_format(str(tmp_path / "v.bin.gz"), binary=True)
    loaded = vectors.file_vectors(str(tmp_path / "v.bin.gz"))
    assert loaded.similarity("cup", "mug") == pytest.approx(0.6)


@pytest.mark.parametrize(
    ("content", "cause"), [(GLOVE + "jar 1", "line 4"), (f"9 3\n{GLOVE}", "promises 9 words")]
)
def test_truncated_file(tmp_path, content, cause):
    (tmp_path / "v.txt").write_text(content)
    with pytest.raises(TurnpathError, match=f"v.txt: .*{cause}"):
        vectors.file_vectors(str(tmp_path / "v.txt"))

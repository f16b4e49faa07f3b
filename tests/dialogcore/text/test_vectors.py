import gzip

import numpy as np
import pytest
from gensim.models import FastText, KeyedVectors
from gensim.models.fasttext import save_facebook_model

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


@pytest.mark.parametrize("word", ["\x85", "\xa0", "a\u2028b", " "])
@pytest.mark.parametrize("header", ["", "3 2\n"])
def test_a_word_may_be_white_space(tmp_path, word, header):
    (tmp_path / "v.vec").write_bytes(f"{header}cup 1 0 \n{word} 0 1 \nmug 0.6 0.8 \n".encode())
    loaded = vectors.file_vectors(str(tmp_path / "v.vec"))
    assert loaded[word].tolist() == [0, 1]
    assert loaded.similarity("cup", "mug") == pytest.approx(0.6)


def test_binary_word_that_was_cut_inside_a_character(tmp_path):
    words = {b"cup": [1, 0], "thé".encode()[:-1]: [0, 1], b"mug": [0.6, 0.8]}
    rows = (word + b" " + np.float32(row).tobytes() + b"\n" for word, row in words.items())
    (tmp_path / "v.bin").write_bytes(b"3 2\n" + b"".join(rows))
    loaded = vectors.file_vectors(str(tmp_path / "v.bin"))
    assert loaded.similarity("cup", "mug") == pytest.approx(0.6)


def test_fasttext_model_is_told_from_word2vec(tmp_path):
    model = FastText([["cup", "mug"]], vector_size=2, min_count=1, bucket=4, epochs=1, workers=1)
    save_facebook_model(model, str(tmp_path / "v.bin"))
    with pytest.raises(TurnpathError, match=r"fastText model.*\.vec file"):
        vectors.file_vectors(str(tmp_path / "v.bin"))


def load_anew(path):
    vectors.file_vectors.cache_clear()
    return vectors.file_vectors(str(path))


@pytest.mark.parametrize("name", ["matrix.npy", "rows.npy"])
@pytest.mark.parametrize("end", [0, 20, -4])
def test_cache_that_was_cut_short_is_rebuilt_with_a_notice(tmp_path, caplog, name, end):
    (tmp_path / "v.txt").write_text(GLOVE)
    load_anew(tmp_path / "v.txt")
    (cached,) = tmp_path.glob(f"word-vectors-*/{name}")
    whole = cached.read_bytes()
    cached.write_bytes(whole[:end])
    assert load_anew(tmp_path / "v.txt").similarity("cup", "mug") == pytest.approx(0.6)
    assert caplog.text.count("Rebuilding") == 1
    assert cached.read_bytes() == whole


def test_vectors_load_without_a_writable_cache(tmp_path, monkeypatch, caplog):
    (tmp_path / "v.txt").write_text(GLOVE)
    # Permissions don't stop root, but nobody can make a folder below a file.
    monkeypatch.setattr(vectors, "user_cache_path", lambda _: tmp_path / "v.txt/cache")
    assert load_anew(tmp_path / "v.txt").similarity("cup", "mug") == pytest.approx(0.6)
    assert "Set XDG_CACHE_HOME" in caplog.text

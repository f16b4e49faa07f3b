import os
import shutil

import pytest

from dialogcore.runtime import sources
from dialogcore.runtime.sources import source_identity

FILES = ("config.json", "model.safetensors", "encoder/model.safetensors")


@pytest.fixture(params=[1, 2**24], ids=["remembered", "small"])
def model(request, tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "_REMEMBERED_FROM_BYTES", request.param)
    monkeypatch.setattr(sources, "user_cache_path", lambda name: tmp_path / "cache")
    (tmp_path / "model/encoder").mkdir(parents=True)
    for name in FILES:
        (tmp_path / "model" / name).write_text("old")
    return tmp_path / "model"


@pytest.mark.parametrize("name", FILES)
def test_any_replaced_file_counts_even_with_the_same_size_and_date(model, name):
    file = model / name
    before, status = [source_identity(str(at)) for at in (model, file)], file.stat()
    # The clock that stamps files ticks only every few milliseconds.
    while file.stat().st_ctime_ns == status.st_ctime_ns:
        file.write_text("new")
        os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert not {source_identity(str(at)) for at in (model, file)} & {*before}


def test_a_copy_elsewhere_with_other_dates_and_hidden_files_is_the_same(model, tmp_path):
    copy = shutil.copytree(model, tmp_path / "clone/start", copy_function=shutil.copy)
    (copy / ".DS_Store").write_text("a view")
    for name in ("", FILES[0]):
        assert source_identity(str(copy / name)) == source_identity(str(model / name))


def test_a_linked_file_counts_by_its_content(model, tmp_path):
    before = source_identity(str(model))
    (model / FILES[1]).rename(tmp_path / "blob")
    (model / FILES[1]).symlink_to(tmp_path / "blob")
    assert source_identity(str(model)) == before


def test_a_package_is_known_by_its_version():
    assert source_identity("pytest") == f"pytest {pytest.__version__}"


def test_of_many_small_files_only_a_new_one_is_read_again(model, monkeypatch):
    monkeypatch.setattr(sources, "_REMEMBERED_FROM_BYTES", len("old") * len(FILES))
    source_identity(str(model))
    (model / "added").touch()
    read = []
    monkeypatch.setattr(sources, "file_digest", lambda path: read.append(path.name) or "digest")
    source_identity(str(model))
    assert read == ["added"]

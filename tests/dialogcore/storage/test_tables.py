import pyarrow.parquet as pq
import pytest

from dialogcore.errors import TurnpathError
from dialogcore.storage import tables
from dialogcore.storage.files import publish_folder

ROWS = tables.from_rows(
    "turns", [("a/b-1", "V", 2, "q2", None, None), ("a/b-1", "V", 1, "q1", "a1", None)]
)
SHARD = tables.shard_name("a/b-1", 0)


def test_shards_are_sorted_compressed_and_labelled(tmp_path):
    tables.write_shard(tmp_path, "turns", SHARD, ROWS, {"threshold": 0.5})
    assert tables.read_table(tmp_path, "turns", "a/b-1")["turn"].to_pylist() == [1, 2]
    (path,) = (tmp_path / "turns").iterdir()
    assert tables.read_settings(path) == {"threshold": 0.5}
    assert pq.read_metadata(path).row_group(0).column(0).compression == "ZSTD"
    with pytest.raises(TurnpathError, match="has no split 'a'"):
        tables.read_table(tmp_path, "turns", "a")


def test_failed_write_leaves_nothing_under_the_final_name(tmp_path, monkeypatch):
    def fill_the_disk(rows, path, **options):
        path.write_bytes(b"PAR1")
        raise OSError("No space left on device")

    monkeypatch.setattr(pq, "write_table", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        tables.write_shard(tmp_path, "turns", SHARD, ROWS, {})
    assert list((tmp_path / "turns").iterdir()) == []


def test_newer_format_is_refused(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(tables, "FORMAT_VERSION", 99)
        tables.write_shard(tmp_path, "turns", SHARD, ROWS, {})
    with pytest.raises(TurnpathError, match="table format 99"):
        tables.read_table(tmp_path, "turns")


def test_a_killed_writers_draft_is_not_published(tmp_path):
    finished = tmp_path / "work"
    (finished / ".partial-x").mkdir(parents=True)
    (finished / ".partial-x/draft").write_text("half")
    (finished / "whole").write_text("all")
    publish_folder(finished, tmp_path / "table")
    assert [path.name for path in (tmp_path / "table").iterdir()] == ["whole"]

import shutil

import pytest

from dialogcore.runtime import resume


def test_a_fingerprint_follows_the_content_of_files_and_folders_and_not_their_place(tmp_path):
    def fingerprint(root):
        return resume.work_fingerprint("settings", [root / "tables", root / "pool.tsv"])

    (tmp_path / "a/tables/turns").mkdir(parents=True)
    seen = [fingerprint(tmp_path / "a")]
    for name, text in [("tables/turns/1", "x"), ("tables/turns/1", "y"), ("pool.tsv", "x")]:
        (tmp_path / "a" / name).write_text(text)
        seen.append(fingerprint(tmp_path / "a"))
    assert len(set(seen)) == 4
    assert fingerprint(shutil.copytree(tmp_path / "a", tmp_path / "b")) == seen[-1]


def test_only_a_shard_whose_job_returned_is_finished(tmp_path):
    shards = ["2", "4", "0"]
    with pytest.raises(ZeroDivisionError), resume.resumable_folder(tmp_path / "work") as work:
        for shard in shards:
            resume.run_and_mark(lambda name: {"share": 1 / int(name)}, work, shard)
    with resume.resumable_folder(work):
        assert resume.unfinished_shards(work, shards) == ["0"]
        assert list(resume.shard_results(work, shards[:2])) == [{"share": 0.5}, {"share": 0.25}]
    assert not list(tmp_path.iterdir())

import os
import shutil
from functools import partial
from itertools import count

import pytest

from dialogcore.storage.files import publish_copy, remove_drafts
from dialogcore.storage.publishing import finish_publishing, publish_together
from tests.interruptions import EXCHANGES, is_interrupted, left_by_kills, visible, without

MINE = {"notes.txt": b"mine", "plots/a.png": b"mine too"}
OLD = {"card": b"old", "edges/1": b"old", "turns/1": b"old", "turns/2": b"old"}
NEW = {"card": b"new", "edges/3": b"new", "paths/1": b"new", "turns/1": b"new"}
LACKING = {"nothing": [], "exchange": EXCHANGES, "links": [(os, "symlink")]}


def folder_of(contents, folder):
    for name, content in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def assert_published(out):
    assert visible(out) == MINE | NEW
    assert [p for p in out.iterdir() if p.is_symlink() or p.name.startswith(".")] == []


@pytest.mark.parametrize("old", [OLD, {}])
def test_a_kill_at_any_step_leaves_all_the_old_entries_or_all_the_new(tmp_path, old):
    new, out = folder_of(NEW, tmp_path / "new"), folder_of(MINE | old, tmp_path / "out")
    left = left_by_kills(lambda: publish_together(new.iterdir(), out), out, tmp_path / "kills")
    seen = list(map(visible, left))
    switch = seen.index(MINE | NEW)
    assert switch > 0
    assert seen == [MINE | old] * switch + [MINE | NEW] * (len(left) - switch)
    assert_published(out)
    for number, folder in enumerate(left):
        again = left_by_kills(partial(finish_publishing, folder), folder, tmp_path / str(number))
        assert all(visible(one) in (seen[number], MINE | NEW) for one in again)
        remove_drafts(folder)
        publish_together(new.iterdir(), folder)
        assert_published(folder)


def test_a_copy_that_followed_the_links_of_a_killed_run_can_be_published_to(tmp_path):
    new, out = folder_of(NEW, tmp_path / "new"), folder_of(MINE | OLD, tmp_path / "out")
    left = left_by_kills(lambda: publish_together(new.iterdir(), out), out, tmp_path / "kills")
    linked = next(folder for folder in left if (folder / "turns").is_symlink())
    copy = shutil.copytree(linked, tmp_path / "copy", ignore=shutil.ignore_patterns("paths"))
    publish_together(new.iterdir(), copy)
    assert visible(copy) == MINE | NEW


@pytest.mark.parametrize("lacking", ["exchange", "links"])
def test_a_plainer_file_system_gets_no_mix_and_the_next_run_mends_it(
    tmp_path, monkeypatch, lacking
):
    without(LACKING[lacking], monkeypatch)
    new, out = folder_of(NEW, tmp_path / "new"), folder_of(MINE | OLD, tmp_path / "out")
    left = left_by_kills(lambda: publish_together(new.iterdir(), out), out, tmp_path / "kills")
    assert_published(out)
    for folder in left:
        assert not {b"old", b"new"} <= set(visible(folder).values())
        finish_publishing(folder)
        assert visible(folder) in (MINE | OLD, MINE | NEW)


@pytest.mark.parametrize("lacking", LACKING)
def test_ctrl_c_at_any_step_leaves_plain_entries_of_one_run(tmp_path, monkeypatch, lacking):
    without(LACKING[lacking], monkeypatch)
    new, seen = folder_of(NEW, tmp_path / "new"), []
    for step in count():
        out = folder_of(MINE | OLD, tmp_path / str(step))
        if not is_interrupted(partial(publish_together, new.iterdir(), out), step):
            break
        assert not any(path.is_symlink() for path in out.iterdir())
        seen += [] if visible(out) in seen else [visible(out)]
    assert seen == [MINE | OLD, MINE | NEW]


def test_a_kill_at_any_step_leaves_the_old_folder_or_the_new(tmp_path):
    new, final = folder_of(NEW, tmp_path / "new"), folder_of(OLD, tmp_path / "models/pdc")
    left = left_by_kills(partial(publish_copy, new, final), final.parent, tmp_path / "kills")
    assert all(visible(folder / "pdc") in (OLD, NEW) for folder in left)
    assert (visible(left[0] / "pdc"), visible(final)) == (OLD, NEW)


@pytest.mark.parametrize("lacking", ["nothing", "exchange"])
def test_ctrl_c_at_any_step_leaves_the_old_folder_or_the_new(tmp_path, monkeypatch, lacking):
    without(LACKING[lacking], monkeypatch)
    new, seen = folder_of(NEW, tmp_path / "new"), []
    for step in count():
        final = folder_of(OLD, tmp_path / str(step) / "pdc")
        if not is_interrupted(partial(publish_copy, new, final), step):
            break
        seen += [] if visible(final) in seen else [visible(final)]
    assert seen == [OLD, NEW]

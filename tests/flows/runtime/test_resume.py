import json
import os
import time

import pytest

from tests.support import ROOT
from turnpath.flows.runtime import resume
from turnpath.flows.runtime.job import Job
from turnpath.flows.workspace.layout import time_record
from turnpath.flows.workspace.params_file import load_params


@pytest.fixture
def work_folder(tmp_path, monkeypatch):
    params = load_params(ROOT / "params.yaml")
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("DVC_ROOT", raising=False)
    (tmp_path / "input").mkdir()
    return lambda settings, **more: resume.work_folder(
        Job("paths", "avsd", "", params), settings, [tmp_path / "input"], **more
    )


def interrupted(attempt):
    with pytest.raises(KeyboardInterrupt), attempt as folder:
        (folder / "finished").touch()
        raise KeyboardInterrupt
    return folder


def test_work_is_found_again_only_by_the_same_settings_and_inputs(work_folder, tmp_path):
    folder = interrupted(work_folder("a"))
    with work_folder("b") as other:
        assert not list(other.iterdir())
    (tmp_path / "input/new").touch()
    with work_folder("a") as other:
        assert not list(other.iterdir())
    (tmp_path / "input/new").unlink()
    with work_folder("a") as again:
        assert (again / "finished").exists()
    assert not folder.exists()


def test_old_work_is_removed_unless_a_run_still_holds_it(work_folder):
    month_ago = (time.time() - 30 * 24 * 3600,) * 2
    abandoned = interrupted(work_folder("a"))
    with work_folder("b") as in_use:
        for folder in (abandoned, in_use):
            os.utime(folder, month_ago)
        with work_folder("c"):
            assert in_use.exists() and not abandoned.exists()


def test_work_is_timed_under_its_output_unless_it_was_resumed(work_folder, tmp_path):
    out = tmp_path / "out"
    interrupted(work_folder("resumed"))
    for settings in ("whole", "resumed"):
        with work_folder(settings, timed_as=[out]):
            out.write_text(settings)
    assert json.loads(time_record([b"whole"]).read_text()).keys() == {"seconds", "cpu_seconds"}
    assert not time_record([b"resumed"]).exists()

"""The `features` stage, on the sample's videos and the real encoders."""

import shutil

import numpy as np

from tests.support import run
from tests.video_files import ramp, write_video


def test_a_new_video_costs_one_videos_work_even_beside_a_cut_one(built, workspace):
    videos, features = workspace / "data/sample/avsd/videos", "inputs/_video_features/avsd"
    assert "videos encoded 210" in built.output
    (videos / "S0001.webm").unlink()
    write_video(videos / "S0001.MOV", ramp(3))
    cut = videos / "S0002.webm"
    cut.write_bytes(cut.read_bytes()[:-500])
    kept = set(workspace.glob(".turnpath/features/*/picture/*"))
    failed = run("dvc", "repro", "features", cwd=workspace, fails=True)
    assert "S0002.webm: is cut short" in failed.stderr
    assert len(set(workspace.glob(".turnpath/features/*/picture/*")) - kept) == 1

    shutil.copy(built.folder / cut.relative_to(workspace), cut)
    assert "videos encoded 0" in run("dvc", "repro", "features", cwd=workspace).stdout
    assert np.load(workspace / features / "picture/S0001.npy").shape == (6, 384)
    before, after = (np.load(at / features / "sound/S0002.npy") for at in (built.folder, workspace))
    np.testing.assert_equal(before, after)

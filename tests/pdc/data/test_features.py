import pickle

import numpy as np
import pytest

from dialogcore.errors import TurnpathError
from pdc.data.features import feature_folders, find_videos, list_folder


@pytest.fixture
def root(tmp_path):
    for stream, width in {"i3d_rgb": 6, "VGGish": 3}.items():
        for number, video in enumerate(("A", "B", "C", "T")):
            folder = tmp_path / (f"{stream}_testset" if video == "T" else stream)
            folder.mkdir(exist_ok=True)
            np.save(folder / f"{video}.npy", np.full((width + number, width), number, ">f8"))
    (tmp_path / "i3d_rgb/._A.npy").write_bytes(b"left by an archiver")
    (tmp_path / "scored").mkdir()
    return tmp_path


def find(root, videos="ABCT", widths=None):
    folders = {key: (at, list_folder(at)) for key, at in feature_folders(root).items()}
    return find_videos(folders, videos, widths)


def test_streams_join_their_test_folders_and_are_read_only_when_used(root):
    videos = pickle.loads(pickle.dumps(find(root)))
    assert {s: f.shape for s, f in videos["T"].items()} == {"i3d_rgb": (9, 6), "vggish": (6, 3)}
    np.save(root / "VGGish/A.npy", np.array([7, 8, 9], np.uint8))
    frames = videos["A"]["vggish"]
    assert (frames.tolist(), frames.dtype) == ([[7, 8, 9]], np.float32)
    assert list(find(root, widths={"vggish": 3})["A"]) == ["vggish"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "there is no <video>.npy in .*i3d_rgb or .*i3d_rgb_testset"),
        (b"", "B.npy is empty"),
        (b"1,2,3\n", "B.npy is no whole array"),
        (np.zeros((0, 6)), "B.npy is empty"),
        (np.full((2, 6), np.nan), "a NaN or an infinity"),
        (np.full((2, 6), 1e300), "a NaN or an infinity"),
        (np.zeros((6, 2)), "is 2 wide, but most videos' features are 6"),
        (np.zeros((2, 2, 6)), r"shape \(2, 2, 6\)"),
        (np.array([["a"] * 6]), "not numbers"),
        (np.array([{}]), "is no whole array"),
        (np.zeros((20_001, 6), np.int8), "past the limit"),
    ],
)
def test_a_faulty_file_is_named_by_its_video_if_that_is_needed(root, content, message):
    path = root / "i3d_rgb/B.npy"
    path.unlink()
    if isinstance(content, bytes):
        path.write_bytes(content)
    elif content is not None:
        np.save(path, content)
    with pytest.raises(TurnpathError, match=f"video B: .*{message}"):
        find(root)
    assert list(find(root, "AT")) == ["A", "T"]


def test_all_faults_are_told_at_once(root):
    cut = root / "i3d_rgb/A.npy"
    cut.write_bytes(cut.read_bytes()[:-8])
    np.save(root / "VGGish_testset/C.npy", np.zeros((2, 3)))
    with pytest.raises(TurnpathError, match=r"video A: .*no whole.*\n  video C: .* differ"):
        find(root)


def test_a_model_needs_its_own_streams_and_widths(root):
    with pytest.raises(TurnpathError, match=r"(?s)folder named flow.*the model's features are 4"):
        find(root, widths={"flow": 6, "vggish": 4})

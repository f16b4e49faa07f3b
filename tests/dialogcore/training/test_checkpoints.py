import resource

import pytest
import torch

from dialogcore.training.checkpoints import AtomicCheckpointIO, resumable


def test_a_write_that_runs_out_of_room_leaves_the_last_checkpoint_whole(tmp_path):
    path, limits = tmp_path / "last.ckpt", resource.getrlimit(resource.RLIMIT_FSIZE)
    AtomicCheckpointIO().save_checkpoint({"epoch": 1}, path)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2**24, limits[1]))
    try:
        with pytest.raises(OSError):
            AtomicCheckpointIO().save_checkpoint({"epoch": 2, "weights": torch.zeros(2**23)}, path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert torch.load(path) == {"epoch": 1}
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("length", [0, 1, 3, 4, 30, 1000, 70_000, -30, -1])
def test_a_checkpoint_cut_anywhere_is_discarded(tmp_path, length):
    path = tmp_path / "last.ckpt"
    AtomicCheckpointIO().save_checkpoint({"weights": torch.zeros(20_000)}, path)
    assert resumable(path) == path
    path.write_bytes(path.read_bytes()[:length])
    assert resumable(path) is None and not path.exists()

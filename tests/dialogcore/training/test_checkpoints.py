import resource

import pytest
import torch

from dialogcore.training.checkpoints import AtomicCheckpointIO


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

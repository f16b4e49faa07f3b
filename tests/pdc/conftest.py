import pytest

from tests.pdc.support import write_gpt2


@pytest.fixture(scope="session")
def tiny_gpt2(tmp_path_factory):
    return write_gpt2(tmp_path_factory.mktemp("gpt2"))


@pytest.fixture(scope="module", params=["mtn", "gpt2"])
def gpt2(request):
    """Runs a test for each decoder: None for MTN, or a checkpoint that computes in float32."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("dialogcore.runtime.devices.has_bfloat16", lambda device: False)
        yield request.getfixturevalue("tiny_gpt2") if request.param == "gpt2" else None

import os
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# Tests must reach only servers that they start themselves.
for name in ("PREFECT_API_URL", "RAY_ADDRESS", "TURNPATH_RAY_ADDRESS"):
    os.environ.pop(name, None)


@pytest.fixture(scope="session")
def avsd():
    """The folder of real AVSD files."""
    data = os.environ.get("TURNPATH_DATA")
    if not data:
        pytest.skip("TURNPATH_DATA is not set")
    return Path(data) / "avsd"


@pytest.fixture(scope="session")
def built(tmp_path_factory, worker_id):
    """A finished run of the pipeline. Tests share it, so they only read it."""
    # Not at the top, as the GPU tests run without the libraries that this needs.
    from tests.workspaces import build_once

    own = tmp_path_factory.getbasetemp()
    return build_once(own if worker_id == "master" else own.parent)


@pytest.fixture
def workspace(built, tmp_path):
    return shutil.copytree(built.folder, tmp_path / "copy")

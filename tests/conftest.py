import os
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
os.environ.pop("PREFECT_API_URL", None)


@pytest.fixture(scope="session")
def avsd():
    """The folder of real AVSD files."""
    data = os.environ.get("TURNPATH_DATA")
    if not data:
        pytest.skip("TURNPATH_DATA is not set")
    return Path(data) / "avsd"

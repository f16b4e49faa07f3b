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
for name in ("PREFECT_API_URL", "RAY_ADDRESS", "TURNPATH_RAY_ADDRESS"):
    os.environ.pop(name, None)


@pytest.fixture(scope="session")
def avsd():
    """The folder of real AVSD files."""
    data = os.environ.get("TURNPATH_DATA")
    if not data:
        pytest.skip("TURNPATH_DATA is not set")
    return Path(data) / "avsd"

"""A task runner on a Ray cluster that the user has started."""

import os
import socket
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

from prefect.task_runners import TaskRunner

from dialogcore.errors import TurnpathError
from dialogcore.runtime.workers import SINGLE_THREADED

_CONNECT_SECONDS = 10
_PASSED_ON = ("PREFECT_", "TURNPATH_", "DO_NOT_TRACK", "no_proxy")
# Or a task that has reserved no GPU would still see them all.
_ONLY_RESERVED_GPUS = {"RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "1"}


@contextmanager
def ray_runner(address: str, uses_gpu: bool = False) -> Iterator[TaskRunner[Any]]:
    """Join the cluster at `address`, and give a runner. `uses_gpu` tells if its tasks could."""
    try:
        import ray
        from prefect_ray import RayTaskRunner
        from prefect_ray.context import remote_options
    except ImportError:
        raise TurnpathError(
            "TURNPATH_RAY_ADDRESS is set, and Ray is not installed. Install Turnpath with its "
            "`ray` extra, or unset the variable."
        ) from None

    _check_listening(address)
    variables = {name: value for name, value in os.environ.items() if name.startswith(_PASSED_ON)}
    try:
        connection = ray.init(
            address,
            runtime_env={"env_vars": variables | SINGLE_THREADED | _ONLY_RESERVED_GPUS},
            logging_level="error",
            log_to_driver=False,
        )
    except (ConnectionError, RuntimeError) as error:
        raise TurnpathError(f"TURNPATH_RAY_ADDRESS: can't join {address}. {error}") from None
    with connection:
        check_server_in_reach(ray.nodes(), os.environ["PREFECT_API_URL"])
        gpus = gpus_per_task(ray.cluster_resources(), uses_gpu)
        with RayTaskRunner[Any]() as runner, remote_options(num_gpus=gpus):
            yield runner


def gpus_per_task(resources: Mapping[str, float], uses_gpu: bool) -> int:
    """Give 1 or 0. A task that asked for a GPU where there is none would wait for ever."""
    is_wanted = uses_gpu and os.environ.get("TURNPATH_DEVICE", "").lower() != "cpu"
    return int(is_wanted and resources.get("GPU", 0) >= 1)


def _check_listening(address: str) -> None:
    """Refuse an address at which nothing listens, which Ray would retry for minutes."""
    try:
        head = urlsplit(f"//{address}")
        if not head.hostname or not head.port:
            raise ValueError("it needs a host and a port")
        socket.create_connection((head.hostname, head.port), _CONNECT_SECONDS).close()
    except (OSError, ValueError) as error:
        raise TurnpathError(
            f"TURNPATH_RAY_ADDRESS is '{address}', and no Ray head answers there ({error}). Set it "
            "to the HOST:PORT that `ray start --head` printed, or unset it."
        ) from None


def check_server_in_reach(nodes: list[dict[str, Any]], api_url: str) -> None:
    others = {node["NodeManagerHostname"] for node in nodes if node["Alive"]}
    others.discard(socket.gethostname())
    if others and urlsplit(api_url).hostname in ("127.0.0.1", "localhost", "::1"):
        raise TurnpathError(
            f"The Ray cluster has other machines ({', '.join(sorted(others))}), which can't reach "
            f"the Prefect server at {api_url}. Set PREFECT_API_URL to a server that they can reach."
        )

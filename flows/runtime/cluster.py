"""A task runner on a Ray cluster that the user has started."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

from prefect.task_runners import TaskRunner

from dialogcore.errors import TurnpathError
from dialogcore.runtime.workers import SINGLE_THREADED

_CONNECT_SECONDS = 10
_PASSED_ON = ("PREFECT_", "TURNPATH_", "DO_NOT_TRACK", "no_proxy")


@contextmanager
def ray_runner(address: str) -> Iterator[TaskRunner[Any]]:
    try:
        import ray
        from prefect_ray import RayTaskRunner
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
            runtime_env={"env_vars": variables | SINGLE_THREADED},
            logging_level="error",
            log_to_driver=False,
        )
    except (ConnectionError, RuntimeError) as error:
        raise TurnpathError(f"TURNPATH_RAY_ADDRESS: can't join {address}. {error}") from None
    with connection:
        check_server_in_reach(ray.nodes(), os.environ["PREFECT_API_URL"])
        with RayTaskRunner[Any]() as runner:
            yield runner


def _check_listening(address: str) -> None:
    """Ray itself retries a wrong address for minutes."""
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

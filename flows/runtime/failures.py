"""What has gone wrong in this process. Every stage imports this, so it loads no library."""

from dialogcore.errors import TurnpathError

server_faults: list[str] = []
"""The error types of those calls to the Prefect server that the work went on without."""


def describe_error(error: BaseException) -> str:
    return str(error) if isinstance(error, TurnpathError) else f"{type(error).__name__}: {error}"

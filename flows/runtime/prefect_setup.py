"""The environment that Prefect's client needs."""

import logging
import os

from dialogcore.errors import TurnpathError

HOST = "127.0.0.1"
_CLIENT_SETTINGS = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    # Logs go to the UI. The terminal gets counts, and one message for a mistake.
    "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",
    # Or a line for each finished shard would bury a stage's own.
    "PREFECT_LOGGING_LOGGERS_PREFECT_TASK_RUNS_LEVEL": "WARNING",
}
_PROXY_SCHEMES = ("http", "https", "socks5", "socks5h")


def configure_client() -> None:
    for name, value in _CLIENT_SETTINGS.items():
        os.environ.setdefault(name, value)
    # Or Prefect prints a traceback for each log line that a failing server didn't take.
    logging.raiseExceptions = False
    bypass_proxies()


def bypass_proxies() -> None:
    """Keep loopback off the user's proxies, and leave those working for everything else."""
    hosts = [
        host.strip()
        for name in ("no_proxy", "NO_PROXY")
        for host in os.environ.get(name, "").split(",")
    ]
    listed = "*" if "*" in hosts else ",".join(dict.fromkeys(filter(None, [*hosts, HOST])))
    os.environ.update(no_proxy=listed, NO_PROXY=listed)
    for name, url in os.environ.items():
        # httpx opens a transport for every proxy, even one that it will bypass.
        scheme, found, address = url.partition("://")
        if name.lower() in ("all_proxy", "http_proxy", "https_proxy") and found and listed != "*":
            if scheme.lower() == "socks":
                os.environ[name] = f"socks5://{address}"
            elif scheme.lower() not in _PROXY_SCHEMES:
                raise TurnpathError(
                    f"{name} names a {scheme} proxy, which Prefect's HTTP client can't load. Use "
                    f"one of {', '.join(_PROXY_SCHEMES)}, or unset the variable for this command."
                )

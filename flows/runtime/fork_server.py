"""Running the stages of one `dvc repro` in forks of a process that has imported their libraries.

Most stages take less time than those imports. The `turnpath stage` that DVC starts is the *caller*:
it sends its arguments and standard streams to the fork server, and exits as its fork does.
"""

import atexit
import hashlib
import json
import logging
import os
import signal
import socket
import struct
import subprocess
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import psutil

from dialogcore.runtime.start_up import loading_libraries
from turnpath.flows.runtime.lifetime import CALLER_VARIABLE, dvc_process, is_alive, succeeded
from turnpath.flows.runtime.server import prefect_server

_SERVE, _STARTED = "--fork-server", b"started"
_STREAMS, _MESSAGE_BYTES = (0, 1, 2), 2**16
# None of these may import Polars, whose threads don't survive a fork.
_FOR_EVERY_STAGE = ("launch", "parent", "shards", "resume")
_ON_DEMAND = ("spacy", "gensim", "torch", "lightning")
_GPU_DEVICES = ("/dev/nvidia", "/dev/dxg", "/dev/kfd")


def continue_in_fork(preloading: str) -> None:
    """Return in the process that is to run the stage of `sys.argv`. A caller exits instead.

    `preloading` names a further module that every stage will import.
    """
    if sys.argv[2:3] == [_SERVE]:
        _serve(socket.socket(fileno=int(sys.argv[3])), psutil.Process(int(sys.argv[4])), preloading)
    # macOS's own libraries don't survive a fork. A run with nothing stale needs no server.
    elif sys.platform == "linux" and sys.argv[2:] != ["fingerprints"] and (dvc := dvc_process()):
        with prefect_server(), socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as server:
            if _has_started_fork(server, dvc.pid):
                # Ctrl-C reaches the fork too.
                signal.signal(signal.SIGINT, signal.SIG_IGN)
                code = int(server.recv(_MESSAGE_BYTES) or -signal.SIGKILL)
                os._exit(code if code >= 0 else 128 - code)


def _has_started_fork(server: socket.socket, dvc_pid: int) -> bool:
    """Ask for a fork. If the server gives up, the caller runs the stage, and shows any error."""
    # A fork has its server's surroundings, so a stage with others needs a server of its own.
    variables = sorted((os.environ | {"DVC_STAGE": ""}).items())
    surroundings = repr([dvc_pid, os.getpgrp(), Path.cwd(), sys.argv[0], variables])
    # An abstract address leaves no file behind.
    address = f"\0turnpath-{hashlib.sha256(surroundings.encode()).hexdigest()}"
    with suppress(OSError), socket.socket(server.family, server.type) as listener:
        listener.bind(address)
        listener.listen()
        command = [sys.executable, *sys.argv[:2], _SERVE, str(listener.fileno()), str(dvc_pid)]
        silent: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        subprocess.Popen(command, pass_fds=[listener.fileno()], **silent)
    with suppress(OSError):
        server.connect(address)
        _require_own_user(server)
        request = json.dumps([os.getpid(), os.environ["DVC_STAGE"], sys.argv[2:]])
        socket.send_fds(server, [request.encode()], _STREAMS)
        return server.recv(_MESSAGE_BYTES) == _STARTED
    return False


def _require_own_user(connection: socket.socket) -> None:
    """Refuse another user's process, as an abstract address is open to all."""
    peer = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, struct.calcsize("iII"))
    if struct.unpack("iII", peer)[1] != os.geteuid():
        raise PermissionError


def _serve(listener: socket.socket, dvc: psutil.Process, module: str) -> None:
    """Serve one stage at a time, as DVC runs them, until DVC ends. Only a fork returns."""
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    # First, and so last to run.
    atexit.register(_skip_teardown)
    _preload(module, *(f"{__package__}.{name}" for name in _FOR_EVERY_STAGE))
    import pyarrow

    # Its first conversion imports pandas, wherever that is installed.
    pyarrow.array([0])
    listener.settimeout(0.1)
    while is_alive(dvc):
        with suppress(OSError, ValueError), listener.accept()[0] as caller:
            if not (fork := _fork_for(caller)):
                return listener.close()
            caller.send(b"%d" % os.waitstatus_to_exitcode(os.waitpid(fork, 0)[1]))
    os._exit(0)


def _fork_for(caller: socket.socket) -> int:
    """Fork as `os.fork` does, and give the fork its caller's stage, arguments and streams."""
    from turnpath.flows.stages import STAGES

    _require_own_user(caller)
    request, streams, *_ = socket.recv_fds(caller, _MESSAGE_BYTES, len(_STREAMS))
    try:
        pid, title, arguments = json.loads(request)
        if stage := STAGES.get(arguments[0]):
            _preload(*(name for name in _ON_DEMAND if name in stage.packages))
        if _has_opened_a_gpu():
            os._exit(0)
        caller.send(_STARTED)
        if not (fork := os.fork()):
            os.environ.update({CALLER_VARIABLE: str(pid), "DVC_STAGE": title})
            sys.argv[2:] = arguments
            _take_terminal(streams)
        return fork
    finally:
        for stream in streams:
            os.close(stream)


def _preload(*modules: str) -> None:
    from dialogcore.text.spacy_model import import_spacy_without_torch

    with loading_libraries():
        for module in modules:
            if module == "spacy":
                import_spacy_without_torch()
            import_module(module)


def _has_opened_a_gpu() -> bool:
    """Tell whether an import has started a GPU's driver, which a fork then couldn't use."""
    opened = (str(file.resolve()) for file in Path("/proc/self/fd").iterdir())
    return any(name.startswith(_GPU_DEVICES) for name in opened)


def _skip_teardown() -> None:
    """End a finished fork, since freeing the libraries' objects takes longer than most stages."""
    if succeeded.is_set():
        logging.shutdown()
        sys.stdout.flush()
        os._exit(0)


def _take_terminal(streams: list[int]) -> None:
    for given, own in zip(streams, _STREAMS, strict=True):
        os.dup2(given, own)
    sys.stdout.reconfigure(line_buffering=sys.stdout.isatty())  # type: ignore[union-attr]
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])

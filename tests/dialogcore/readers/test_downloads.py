"""Downloads from a server of the tests' own, on loopback."""

import hashlib
import threading
from contextlib import contextmanager
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from dialogcore.errors import TurnpathError
from dialogcore.readers import downloads
from dialogcore.readers.downloads import AVSD, fetch
from tests.support import run


@contextmanager
def serving(folder, failures=()):
    """The first requests get the raw replies in `failures`, and then the connection closes."""
    failures = list(failures)

    class Quiet(SimpleHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(failures.pop(0)) if failures else super().do_GET()

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), partial(Quiet, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(downloads, "RETRY_SECONDS", (0, 0))


@pytest.mark.parametrize(
    "failure",
    [
        b"",
        b"HTTP/1.0 200 OK\r\nContent-Length: 99\r\n\r\naaa",
        b"HTTP/1.0 200 OK\r\n\r\naaa",
        b"HTTP/1.0 503 Busy\r\n\r\n",
    ],
)
def test_a_download_that_drops_is_retried_but_not_for_ever(tmp_path, failure):
    (tmp_path / "a").write_text("a" * 99)
    with serving(tmp_path, [failure] * 4) as url:
        files = {f"{url}/a": hashlib.sha256(b"a" * 99).hexdigest()}
        with pytest.raises(TurnpathError, match="could not be downloaded"):
            list(fetch(files, tmp_path / "out"))
        assert list(fetch(files, tmp_path / "out")) == ["a: downloaded, and checked"]
    assert (tmp_path / "out/a").read_text() == "a" * 99


def test_files_are_checked_and_none_of_the_users_is_replaced(tmp_path):
    out = tmp_path / "my data"
    for name in "ab":
        (tmp_path / name).write_text(name * 99)
    git_id = run("git", "hash-object", "b", cwd=tmp_path).stdout.strip()
    with serving(tmp_path) as url:
        files = {f"{url}/b": f"git:{git_id}", f"{url}/a": hashlib.sha256(b"a" * 99).hexdigest()}
        (tmp_path / "b").write_text("b" * 50)
        with pytest.raises(TurnpathError, match="/b: what came differs"):
            list(fetch(files, out))
        assert [path.name for path in out.iterdir()] == ["a"]

        (tmp_path / "b").write_text("b" * 99)
        (tmp_path / "a").unlink()
        assert [line.split(",")[0] for line in fetch(files, out)] == [
            "b: downloaded",
            "a: already there",
        ]
        assert (out / "b").read_text() == "b" * 99

        (out / "b").write_text("mine")
        with pytest.raises(TurnpathError, match="b: is there already, and differs"):
            list(fetch(files, out))
        assert (out / "b").read_text() == "mine"


def test_the_pinned_digests_are_those_of_the_real_files(avsd, tmp_path):
    present = {url.rpartition("/")[2] for url in AVSD} & {path.name for path in avsd.iterdir()}
    with serving(avsd) as url:
        command = ("turnpath", "fetch", "avsd", "--out", tmp_path, "--mirror", url)
        done = run(*command, fails=len(present) < len(AVSD))
    assert len(present) >= 5
    assert {path.name for path in tmp_path.iterdir()} == present
    assert done.stderr.count("404") == len(AVSD) - len(present)

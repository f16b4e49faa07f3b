"""The public AVSD files, pinned to a commit and checked against their digests."""

import hashlib
import sys
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

import pooch
from requests import HTTPError, RequestException

from dialogcore.errors import TurnpathError
from dialogcore.storage.files import published_file

_GITHUB = "https://raw.githubusercontent.com"
_DIALOGUES = f"{_GITHUB}/adnenabdessaied/MST-MIXER/2dc5175eb3e557d987566c1ae3cba3b380640629"
_REFERENCES = f"{_GITHUB}/dbstjswo505/HEAR/eb642046cba54c2ef35df0a52792f0bee2458b66"
AVSD = {
    f"{_DIALOGUES}/raw_data/train_set4DSTC7-AVSD.json":
        "git:683eb5244e2b4161f0fe50fb42c03038aa7d0e0f",
    f"{_DIALOGUES}/raw_data/valid_set4DSTC7-AVSD.json":
        "bf64905114f68c91221740a2045560023f73ed8b4713de2210f70404a340e095",
    f"{_DIALOGUES}/raw_data/test_set4DSTC7-AVSD.json":
        "fff7c681a9bacb7595ff790b150df6d98aabf3568ec4d50ac6ada71fcf32e66d",
    f"{_DIALOGUES}/raw_data/test_set4DSTC8-AVSD.json":
        "4edc1a64887887d41410916b6d73c573eeba33d3dc64e4e67534e8a0d12fe0bc",
    f"{_REFERENCES}/dstc7avsd_eval/data/test_set4DSTC7-AVSD_multiref.json":
        "181c757393b625c62d2e57e1053b08630b759dfc40046581093e69b0d9b6da8e",
    f"{_REFERENCES}/dstc8avsd_eval/data/test_set4DSTC8-AVSD_multiref.json":
        "f6c16018d96e1ef39f7ae6596093dbb04c70997a534bb17d10053e730fc9988d",
}  # fmt: skip
"""By its URL, each file's SHA-256 or, after "git:", the id that git gives its content."""
RETRY_SECONDS = (1, 4)
AVSD_CREDIT = "AVSD is by Alamri et al., CVPR 2019. These are public copies of its DSTC releases."


def fetch(digests: Mapping[str, str], out: Path, mirror: str | None = None) -> Iterator[str]:
    """Download what `out` lacks, and yield a line for each file. A failure stops no other file."""
    paths = {url: out / url.rpartition("/")[2] for url in digests}
    for url, path in paths.items():
        if path.exists() and not _has_digest(path, digests[url]):
            raise TurnpathError(
                f"{path}: is there already, and differs from the published file. Move it, or "
                "choose another folder for --out."
            )
    faults = ""
    for url, path in paths.items():
        source = f"{mirror.rstrip('/')}/{path.name}" if mirror else url
        if path.exists():
            yield f"{path.name}: already there, and checked"
        elif error := _download(source, path, digests[url]):
            faults += f"  {source}: {error}\n"
        else:
            yield f"{path.name}: downloaded, and checked"
    if faults:
        raise TurnpathError(
            f"These could not be downloaded:\n{faults}Run the command again to get the rest, or "
            "name another source with --mirror."
        )


def _download(url: str, path: Path, digest: str) -> Exception | None:
    """Download a file, or give the error. A dropped connection or a busy server is retried."""
    for pause in (*RETRY_SECONDS, None):
        try:
            # pooch.retrieve knows no git ids, and would replace a file of the user's that differs.
            with published_file(path) as draft:
                pooch.HTTPDownloader(progressbar=sys.stderr.isatty())(url, str(draft), None)
                if not _has_digest(draft, digest):
                    raise ValueError("what came differs from the published file")
            break
        except (RequestException, ValueError) as error:
            response = error.response if isinstance(error, HTTPError) else None
            status = 500 if response is None else response.status_code
            if pause is None or (status < 500 and status != 429):
                return error
            print(f"{path.name}: {error}. Trying again.", file=sys.stderr)
            time.sleep(pause)
    return None


def _has_digest(path: Path, digest: str) -> bool:
    if not digest.startswith("git:"):
        return digest == pooch.file_hash(str(path))
    content = path.read_bytes()
    return digest == "git:" + hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()

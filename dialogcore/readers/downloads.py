"""The public AVSD files, pinned to a commit and checked against their digests."""

import hashlib
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import pooch
from requests import HTTPError, RequestException

from dialogcore.errors import TurnpathError
from dialogcore.storage.files import published_file

_GITHUB = "https://raw.githubusercontent.com"
_DIALOGUES = (
    f"{_GITHUB}/adnenabdessaied/MST-MIXER/2dc5175eb3e557d987566c1ae3cba3b380640629/raw_data"
)
_REFERENCES = f"{_GITHUB}/dbstjswo505/HEAR/eb642046cba54c2ef35df0a52792f0bee2458b66"
RETRY_SECONDS = (1, 4)
AVSD_CREDIT = "AVSD is by Alamri et al., CVPR 2019. These are public copies of its DSTC releases."


@dataclass(frozen=True)
class Download:
    source: str
    name: str
    digest: str
    """SHA-256 or, after "git:", the id that git gives the file's content."""

    def matches(self, path: Path) -> bool:
        if self.digest.startswith("git:"):
            content = path.read_bytes()
            blob = hashlib.sha1(b"blob %d\0" % len(content) + content)
            return self.digest == f"git:{blob.hexdigest()}"
        return self.digest == pooch.file_hash(str(path))


AVSD = [
    Download(
        _DIALOGUES, "train_set4DSTC7-AVSD.json", "git:683eb5244e2b4161f0fe50fb42c03038aa7d0e0f"
    ),
    Download(
        _DIALOGUES,
        "valid_set4DSTC7-AVSD.json",
        "bf64905114f68c91221740a2045560023f73ed8b4713de2210f70404a340e095",
    ),
    Download(
        _DIALOGUES,
        "test_set4DSTC7-AVSD.json",
        "fff7c681a9bacb7595ff790b150df6d98aabf3568ec4d50ac6ada71fcf32e66d",
    ),
    Download(
        _DIALOGUES,
        "test_set4DSTC8-AVSD.json",
        "4edc1a64887887d41410916b6d73c573eeba33d3dc64e4e67534e8a0d12fe0bc",
    ),
    Download(
        f"{_REFERENCES}/dstc7avsd_eval/data",
        "test_set4DSTC7-AVSD_multiref.json",
        "181c757393b625c62d2e57e1053b08630b759dfc40046581093e69b0d9b6da8e",
    ),
    Download(
        f"{_REFERENCES}/dstc8avsd_eval/data",
        "test_set4DSTC8-AVSD_multiref.json",
        "f6c16018d96e1ef39f7ae6596093dbb04c70997a534bb17d10053e730fc9988d",
    ),
]


def fetch(files: Sequence[Download], out: Path, mirror: str | None = None) -> Iterator[str]:
    """Says what became of each file. One that fails doesn't stop the others."""
    for file in files:
        if (path := out / file.name).exists() and not file.matches(path):
            raise TurnpathError(
                f"{path}: is there already, and differs from the published file. Move it, or "
                "choose another folder for --out."
            )
    faults = []
    for file in files:
        url = f"{(mirror or file.source).rstrip('/')}/{file.name}"
        if (out / file.name).exists():
            yield f"{file.name}: already there, and checked"
            continue
        try:
            _download_with_retries(file, url, out)
        except (RequestException, ValueError) as error:
            faults.append(f"{url}: {error}")
        else:
            yield f"{file.name}: downloaded, and checked"
    if faults:
        listed = "\n  ".join(faults)
        raise TurnpathError(
            f"These could not be downloaded:\n  {listed}\nRun the command again to get the rest, "
            "or name another source with --mirror."
        )


def _download_with_retries(file: Download, url: str, out: Path) -> None:
    """Try again after a dropped connection, a busy server, or content that came cut short."""
    for pause in RETRY_SECONDS:
        try:
            return _download(file, url, out)
        except (RequestException, ValueError) as error:
            response = error.response if isinstance(error, HTTPError) else None
            if response is not None and response.status_code < 500 and response.status_code != 429:
                raise
            print(f"{file.name}: {error}. Trying again.", file=sys.stderr)
            time.sleep(pause)
    return _download(file, url, out)


def _download(file: Download, url: str, out: Path) -> None:
    # pooch.retrieve knows no git ids, and would replace a file of the user's that differs.
    with published_file(out / file.name) as draft:
        pooch.HTTPDownloader(progressbar=sys.stderr.isatty())(url, str(draft), None)
        if not file.matches(draft):
            raise ValueError("what came differs from the published file")

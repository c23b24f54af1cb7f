"""The places that a repository can be read from: a folder, a zip archive or a web server."""

import zipfile
from collections.abc import Iterator
from pathlib import Path

from tuf.api.exceptions import DownloadHTTPError
from tuf.ngclient import FetcherInterface, Urllib3Fetcher

from edge.errors import FleetError

CHUNK_BYTES = 1 << 20


class Source(FetcherInterface):
    """Gives TUF the files of one repository, by their paths within it."""

    def __init__(self, location: str | Path | zipfile.Path) -> None:
        self._location = location
        # TUF's errors seldom say which file they are about.
        self.last_file = ""

    @classmethod
    def named(cls, text: str) -> "Source":
        if text.lower().startswith(("http://", "https://")):
            return cls(text.rstrip("/"))
        if not Path(text).is_dir():
            raise FleetError(f"{text} is neither a folder nor a web address")
        return cls(Path(text))

    def _fetch(self, url: str) -> Iterator[bytes]:
        self.last_file = url
        if isinstance(self._location, str):
            return Urllib3Fetcher().fetch(f"{self._location}/{url}")
        file = self._location / url
        # Only plain files: opening a pipe on a stick would wait for ever.
        if not (file.exists() and file.is_file()):
            raise DownloadHTTPError(f"no {url}", 404)
        return _chunks(file)


def _chunks(file: Path | zipfile.Path) -> Iterator[bytes]:
    with file.open("rb") as stream:
        while chunk := stream.read(CHUNK_BYTES):
            yield chunk

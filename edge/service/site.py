"""The pages' files and texts. They hold no data: what a page shows, it asks the API for."""

import hashlib
from pathlib import Path
from typing import NamedTuple

import msgspec

from edge.errors import SettingsError
from edge.store.settings import Settings

PAGES = Path(__file__).with_name("pages")
MEDIA_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css"}
FROM_DAEMON = "daemon."  # followed by any words of the daemon's that a page shows


class ServedFile(NamedTuple):
    content: bytes
    media_type: str


class Site:
    """Every file by its address. Raises SettingsError for a translation that cannot be used."""

    def __init__(self, settings: Settings, state: Path) -> None:
        self.files = {
            _address(path): ServedFile(path.read_bytes(), MEDIA_TYPES[path.suffix])
            for path in sorted(PAGES.rglob("*"))
            if path.suffix in MEDIA_TYPES
        }
        for page, name, translation in (
            ("screen", "texts.json", settings.screen.texts),
            ("console", "console/texts.json", settings.console.texts),
        ):
            texts = _translated(page, PAGES / name, state / translation if translation else None)
            self.files[f"/{name}"] = ServedFile(msgspec.json.encode(texts), "application/json")
        # An open page reloads itself when this changes.
        self.version = hashlib.sha256(msgspec.msgpack.encode(self.files)).hexdigest()[:16]


def _address(path: Path) -> str:
    name = path.relative_to(PAGES).as_posix()
    return "/" if name == "screen.html" else f"/{name.removesuffix('.html')}"


def _translated(page: str, english: Path, translation: Path | None) -> dict[str, str]:
    """English stands in for any text that a translation leaves out."""
    texts = _read_texts(english)
    translated = _read_texts(translation) if translation else {}
    if unknown := sorted(
        name for name in translated if name not in texts and not name.startswith(FROM_DAEMON)
    ):
        raise SettingsError(f"{page}.texts: the {page} has no text named {', '.join(unknown)}")
    return texts | translated


def _read_texts(path: Path) -> dict[str, str]:
    try:
        return msgspec.json.decode(path.read_text("utf-8-sig"), type=dict[str, str])
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise SettingsError(f"{path}: {error}") from None

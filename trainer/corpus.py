"""Folders of signatures become writers, each with genuine signatures in signing order."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from edge.features.trace import TraceSettings, trace
from firmware_bridge import PenproofError, Signature, UnusableSignature, read_signature, synthetic

_SVC = re.compile(r"u(?:ser)?(\d+)[s_](\d+)\.txt", re.IGNORECASE)
_SVC_GENUINE = 20
_SUSIG = re.compile(r"(\d+)_([12gf])_\d+\.sig", re.IGNORECASE)
_SUSIG_FOLDERS = {"genuine", "forgery", "session1", "session2"}
_FORGERY_FOLDERS = {"forgeries", "forgery", "forged"}
# Either end of the series can serve as an enrolment in one sitting.
_SYNTHETIC_SITTINGS = [0] * 7 + [1, 1, 2, 2, 3, 3] + [4] * 7
_NOT_INK = re.compile(r"readme.*|licen[cs]e.*|thumbs\.db|desktop\.ini", re.IGNORECASE)


class CorpusError(PenproofError):
    """A corpus that cannot be read, or is too small for the job."""


@dataclass(frozen=True)
class Writer:
    name: str
    genuine: Sequence[Signature]  # in signing order
    forgeries: Sequence[Signature] = ()  # skilled
    synthetic: bool = False


Corpus = Sequence[Writer]


class _Entry(NamedTuple):
    writer: str
    forged: bool
    path: Path


def load_corpus(folder: Path | str) -> list[Writer]:
    """Read a corpus laid out as SVC2004, as SUSIG, or as a folder for each writer."""
    folder = Path(folder)
    if not folder.is_dir():
        raise CorpusError(f"{folder} is not a folder")
    signatures: defaultdict[str, tuple[list[Signature], list[Signature]]] = defaultdict(
        lambda: ([], [])
    )
    faults = []
    for entry in _entries(folder):
        try:
            signatures[entry.writer][entry.forged].append(_read(folder / entry.path))
        except UnusableSignature as error:
            faults.append(str(error))
    if faults:
        raise CorpusError(
            f"{len(faults)} of the corpus's files cannot be used: {'; '.join(faults)}"
        )
    if not signatures:
        raise CorpusError(f"{folder} holds no signatures in a known layout (see docs/training.md)")
    return [Writer(name, *lists) for name, lists in signatures.items()]


def synthetic_corpus(seeds: Iterable[int]) -> list[Writer]:
    """Made-up writers, on tablets of many kinds, with ten forgeries each."""
    return [_synthetic_writer(seed) for seed in seeds]


def _synthetic_writer(seed: int) -> Writer:
    hand, tablet = synthetic.Writer(seed), synthetic.Tablet(seed)
    genuine = [tablet.record(hand.sign(day, take)) for take, day in enumerate(_SYNTHETIC_SITTINGS)]
    forgeries = [tablet.record(hand.forge(take)) for take in range(10)]
    return Writer(f"synthetic-{seed}", genuine, forgeries, synthetic=True)


def _read(path: Path) -> Signature:
    signature = read_signature(path)
    try:
        trace(signature, TraceSettings())
    except UnusableSignature as error:
        raise UnusableSignature(f"{path}: {error}") from None
    return signature


def _entries(folder: Path) -> list[_Entry]:
    paths = [path.relative_to(folder) for path in folder.rglob("*") if path.is_file()]
    paths = sorted(filter(_may_be_ink, paths), key=_natural_order)
    published = [entry for path in paths if (entry := _published_entry(path))]
    return published or [_own_entry(path) for path in paths if len(path.parts) > 1]


def _may_be_ink(path: Path) -> bool:
    hidden = any(part.startswith((".", "__MACOSX")) for part in path.parts)
    return not hidden and not _NOT_INK.fullmatch(path.name)


def _published_entry(path: Path) -> _Entry | None:
    # The folder is part of a writer's name, because each sub-corpus numbers its writers from 1.
    if match := _SVC.fullmatch(path.name):
        return _Entry((path.parent / match[1]).as_posix(), int(match[2]) > _SVC_GENUINE, path)
    if match := _SUSIG.fullmatch(path.name):
        above = [part for part in path.parent.parts if part.lower() not in _SUSIG_FOLDERS]
        return _Entry("/".join([*above, match[1]]), match[2].lower() == "f", path)
    return None


def _own_entry(path: Path) -> _Entry:
    writer, *folders, _ = path.parts
    return _Entry(writer, any(name.lower() in _FORGERY_FOLDERS for name in folders), path)


def _natural_order(path: Path) -> list[int | str]:
    """Puts 2 before 10."""
    pieces = re.split(r"(\d+)", path.as_posix().casefold())
    return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)]

"""Folders of signatures become writers, each with genuine signatures in signing order."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from edge.features.trajectory import TrajectorySettings, trajectory_of
from firmware_bridge import PenproofError, Signature, UnusableSignature, read_signature, synthetic

_SVC = re.compile(r"u(?:ser)?(\d+)[s_](\d+)\.txt", re.IGNORECASE)
_SVC_GENUINE = 20
_SUSIG = re.compile(r"(\d+)_([12gf])_\d+\.sig", re.IGNORECASE)
_SUSIG_FOLDERS = {"genuine", "forgery", "session1", "session2"}
_FORGERY_FOLDERS = {"forgeries", "forgery", "forged"}
# Either end of the series can serve as an enrolment in one sitting.
_SYNTHETIC_SITTINGS = [0] * 7 + [1, 1, 2, 2, 3, 3] + [4] * 7
_SYNTHETIC_FORGERIES = 10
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


@dataclass(frozen=True)
class OnDemand(Sequence[Signature]):
    """Signatures that are read or made each time they are needed, and so take no memory."""

    sources: Sequence[Callable[[], Signature]]

    def __len__(self) -> int:
        return len(self.sources)

    def __getitem__(self, index: Any) -> Any:
        chosen = self.sources[index]
        return OnDemand(chosen) if isinstance(index, slice) else chosen()


@dataclass(frozen=True, slots=True)
class _File:
    path: str
    stamp: tuple[int, int]  # its size and time, so that a changed file gets no stale checkpoint

    def __str__(self) -> str:
        return self.path

    def __call__(self) -> Signature:
        try:
            return read_signature(self.path)
        except OSError as error:
            raise UnusableSignature(f"{self.path}: {error.strerror}") from None


class _Entry(NamedTuple):
    writer: str
    forged: bool
    path: Path


def open_corpus(folder: Path | str) -> list[Writer]:
    """List a corpus laid out as SVC2004, as SUSIG, or as a folder for each writer."""
    folder = Path(folder).absolute()
    if not folder.is_dir():
        raise CorpusError(f"{folder} is not a folder")
    files: defaultdict[str, tuple[list[_File], list[_File]]] = defaultdict(lambda: ([], []))
    for writer, forged, path in _entries(folder):
        status = (folder / path).stat()
        files[writer][forged].append(
            _File(str(folder / path), (status.st_size, status.st_mtime_ns))
        )
    if not files:
        raise CorpusError(f"{folder} holds no signatures in a known layout (see docs/training.md)")
    return [Writer(name, OnDemand(own), OnDemand(forged)) for name, (own, forged) in files.items()]


def load_corpus(folder: Path | str) -> list[Writer]:
    """`open_corpus`, with every signature checked and in memory."""
    writers, faults = read_all(open_corpus(folder))
    if faults:
        raise CorpusError(
            f"{len(faults)} of the corpus's files cannot be used: {'; '.join(faults.values())}"
        )
    return writers


def read_all(opened: Corpus) -> tuple[list[Writer], dict[str, str]]:
    """The writers with their usable signatures in memory, and the fault of each other file."""
    faults = {}

    def usable(signatures: Sequence[Signature]) -> Iterator[Signature]:
        assert isinstance(signatures, OnDemand)
        for source in signatures.sources:
            try:
                yield _checked(source)
            except UnusableSignature as error:
                faults[str(source)] = str(error)

    writers = [
        replace(w, genuine=[*usable(w.genuine)], forgeries=[*usable(w.forgeries)]) for w in opened
    ]
    return writers, faults


def open_synthetic(seeds: Iterable[int]) -> list[Writer]:
    """Made-up writers, on tablets of many kinds, with ten forgeries each."""
    genuine = len(_SYNTHETIC_SITTINGS)
    writers = []
    for seed in seeds:
        ink = OnDemand(
            [partial(_made_up, seed, at) for at in range(genuine + _SYNTHETIC_FORGERIES)]
        )
        writers.append(Writer(f"synthetic-{seed}", ink[:genuine], ink[genuine:], synthetic=True))
    return writers


def synthetic_corpus(seeds: Iterable[int]) -> list[Writer]:
    """`open_synthetic`, in memory."""
    return [
        replace(writer, genuine=[*writer.genuine], forgeries=[*writer.forgeries])
        for writer in open_synthetic(seeds)
    ]


def _made_up(seed: int, index: int) -> Signature:
    return _synthetic_ink(seed)[index]


@lru_cache(maxsize=1)
def _synthetic_ink(seed: int) -> list[Signature]:
    hand, tablet = synthetic.Writer(seed), synthetic.Tablet(seed)
    genuine = [hand.sign(day, take) for take, day in enumerate(_SYNTHETIC_SITTINGS)]
    forgeries = [hand.forge(take) for take in range(_SYNTHETIC_FORGERIES)]
    return [tablet.record(ink) for ink in genuine + forgeries]


def _checked(source: Callable[[], Signature]) -> Signature:
    signature = source()
    try:
        trajectory_of(signature, TrajectorySettings())
    except UnusableSignature as error:
        raise UnusableSignature(f"{source}: {error}") from None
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

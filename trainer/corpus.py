"""Folders of signatures become writers, each with genuine signatures in signing order."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from edge.features.trajectory import TrajectorySettings, trajectory_of
from firmware_bridge import Signature, UnusableSignature, read_signature
from firmware_bridge.files.folders import CorpusError as CorpusError
from firmware_bridge.files.folders import CorpusFile, list_corpus
from firmware_bridge.synthetic import SyntheticTablet, SyntheticWriter

# Either end of the series can serve as an enrolment in one sitting.
_SYNTHETIC_SITTINGS = [0] * 7 + [1, 1, 2, 2, 3, 3] + [4] * 7
_SYNTHETIC_FORGERIES = 10


@dataclass(frozen=True)
class Writer:
    name: str
    genuine: Sequence[Signature]  # in signing order
    forgeries: Sequence[Signature] = ()  # skilled
    synthetic: bool = False
    sittings: Sequence[int] = ()  # of each genuine signature, from 1; empty where unknown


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

    @classmethod
    def at(cls, path: Path) -> "_File":
        status = path.stat()
        return cls(str(path), (status.st_size, status.st_mtime_ns))

    def __str__(self) -> str:
        return self.path

    def __call__(self) -> Signature:
        try:
            return read_signature(self.path)
        except OSError as error:
            raise UnusableSignature(f"{self.path}: {error.strerror}") from None


def open_corpus(folder: Path | str) -> list[Writer]:
    """List a corpus without reading its files. Raises CorpusError if its layout is not known."""
    return [
        Writer(
            name,
            genuine=OnDemand([_File.at(file.path) for file in files if not file.forged]),
            forgeries=OnDemand([_File.at(file.path) for file in files if file.forged]),
            sittings=_sittings(files),
        )
        for name, files in list_corpus(Path(folder).absolute()).items()
    ]


def _sittings(files: Sequence[CorpusFile]) -> tuple[int, ...]:
    sittings = [file.sitting for file in files if not file.forged]
    return () if None in sittings else tuple(sitting or 0 for sitting in sittings)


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

    def usable(signatures: Sequence[Signature]) -> Iterator[tuple[int, Signature]]:
        assert isinstance(signatures, OnDemand)
        for at, source in enumerate(signatures.sources):
            try:
                yield at, _checked(source)
            except UnusableSignature as error:
                faults[str(source)] = str(error)

    writers = []
    for writer in opened:
        genuine, forged = dict(usable(writer.genuine)), dict(usable(writer.forgeries))
        sittings = [sitting for at, sitting in enumerate(writer.sittings) if at in genuine]
        writers.append(
            replace(
                writer, genuine=[*genuine.values()], forgeries=[*forged.values()], sittings=sittings
            )
        )
    return writers, faults


def open_synthetic(seeds: Iterable[int]) -> list[Writer]:
    """Made-up writers, on tablets of many kinds, with ten forgeries each."""
    genuine = len(_SYNTHETIC_SITTINGS)
    writers = []
    for seed in seeds:
        ink = OnDemand(
            [partial(_made_up, seed, at) for at in range(genuine + _SYNTHETIC_FORGERIES)]
        )
        sittings = [day + 1 for day in _SYNTHETIC_SITTINGS]
        writers.append(Writer(f"synthetic-{seed}", ink[:genuine], ink[genuine:], True, sittings))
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
    hand, tablet = SyntheticWriter(seed, grip=True), SyntheticTablet(seed)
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

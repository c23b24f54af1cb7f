"""Whose signature each file of a corpus is, told from the names of files and folders."""

import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from firmware_bridge.errors import PenproofError

SVC_SITTING = 10  # genuine signatures in each of SVC2004's two sittings; the rest are forged

_NOT_INK = re.compile(r"readme.*|licen[cs]e.*|thumbs\.db|desktop\.ini")
# Published corpora keep scans and papers beside their ink.
_NOT_INK_SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".pdf", ".doc", ".zip"}

_FORGERY = r"forg(?:ed|ery|eries|s)?|fakes?|impostors?"
_FORGED = rf"(?:(?:skilled|simple|random)[ _-]?)?(?:{_FORGERY})|skilled|false"
_GENUINE = r"genuines?|originals?|org|real|true|authentic|ref(?:erences?)?|questioned|disputed"
# A folder that sorts signatures by kind, such as `Online Forgeries` or `Reference(646)`.
_KIND_FOLDER = re.compile(
    rf"(?:(?:online|offline|full)[ _-]?)?(?:(?P<forged>{_FORGED})|{_GENUINE})"
    r"(?:[ _-]?(?:signatures?|samples|online|set|data))?(?: ?\(\d+\))?"
)
_KIND_SUFFIX = re.compile(rf"[ _-](?:(?P<forged>{_FORGED})|genuines?)$", re.IGNORECASE)
_SITTING_FOLDER = re.compile(r"(?:session|sitting|visit|day)[ _-]?(\d{1,3})")
_DATED = re.compile(r"(?:19|20)\d\d(?:[-_.]\d\d){0,2}")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")

_SVC = re.compile(r"u(?:ser)?(\d+)[s_](\d+)\.txt")
_SUSIG = re.compile(r"(\d+)_([12gf])_\d+\.sig")
# In these, a signature is forged if its name has a `by` that is not its `writer`.
_SIGNED_BY = [
    r"nisdcc-(?P<by>\d{3})_(?P<writer>\d{3})_\d+(?:_\w+)?\.hwr",  # SigComp2009, training
    r"nfi-(?P<by>\d{3})\d\d(?P<writer>\d{3})\.hwr",  # SigComp2009, evaluation
    r"(?:(?P<by>\d{3,4})_?)?(?P<writer>\d{3})_\d\d?\.hwr",  # SigComp2011, training
    r"\d\d?_(?:(?P<by>\d{3,4})_?)?(?P<writer>\d{3})\.hwr",  # SigComp2011, test
    r"sign_(?:gen|for)_(?P<writer>user\d+)_(?P<by>user\d+)_\d+\.csv",  # MOBISIG
]


class CorpusError(PenproofError):
    """A corpus that cannot be read, or is too small for the job."""


class CorpusFile(NamedTuple):
    path: Path
    forged: bool
    sitting: int | None  # from 1, where the names tell


class _Clues(NamedTuple):
    folders: tuple[str, ...]  # those above the file that name neither a kind nor a sitting
    number: str | None  # the writer, where the file is named as in a published corpus
    file: CorpusFile


def list_corpus(folder: Path) -> dict[str, list[CorpusFile]]:
    """Return each writer's files, in signing order.

    Raises CorpusError if there are none, or if the names do not tell whose they are.
    """
    if not folder.is_dir():
        raise CorpusError(f"{folder} is not a folder")
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    clues = [_clues(folder, path) for path in sorted(filter(_may_be_ink, paths), key=_order)]
    numbers: defaultdict[tuple[str, ...], set[str]] = defaultdict(set)
    for folders, number, file in clues:
        if number and not file.forged:
            numbers[folders].add(number)
    writers = defaultdict(list)
    places: defaultdict[str, set[tuple[str, ...]]] = defaultdict(set)
    for folders, number, file in clues:
        if numbers and file.path.suffix.lower() in _NOT_INK_SUFFIXES:
            continue
        if len(numbers.get(folders, ())) > 1 or (number and not folders):
            # The folders are part of the name, because each sub-corpus counts its writers from 1.
            name = number and "/".join([*folders, number])
        elif folders:
            name = "/".join(folders) if folders in numbers else folders[0]
            places[name].add(folders)
        elif numbers or file.path.parent == folder:
            continue
        else:
            raise CorpusError(
                f"{file.path.parent} holds one kind of signature, and {file.path.name} does not say"
                " whose it is; put each writer's files in a folder named for the writer"
            )
        if name:
            writers[name].append(file)
    if not writers:
        raise CorpusError(f"{folder} holds no signatures in a known layout (see docs/training.md)")
    if {name.split("/")[0].lower() for name in writers} == {"g", "f"}:
        raise CorpusError(
            f"the folders G and F in {folder} seem to hold kinds of signature, not writers;"
            " name them genuine and forged, with a folder for each writer in them"
        )
    for name, found in places.items():
        _require_one_writer(folder / name, found)
    return {name: _told_by_letter(files) for name, files in writers.items()}


def _require_one_writer(folder: Path, places: set[tuple[str, ...]]) -> None:
    if _says(f"{_FORGERY}|genuines?", folder.name):
        raise CorpusError(
            f"{folder} seems to hold one kind of signature, not one writer's;"
            " name it genuine or forged, with a folder for each writer in it"
        )
    if len(places) > 1:
        raise CorpusError(
            f"the folders in {folder} may be writers or one writer's sittings;"
            " give that folder as the corpus, or name them session1, session2 and so on"
        )


def _told_by_letter(files: list[CorpusFile]) -> list[CorpusFile]:
    """Beside files such as `g1`, those such as `f1` are forged."""
    if not any(_says("g", path.stem) and not _says("f", path.stem) for path, *_ in files):
        return files
    return [file._replace(forged=file.forged or _says("f", file.path.stem)) for file in files]


def _says(pattern: str, name: str) -> bool:
    """Whether a word of the name, such as the second of `adaForged3`, fits the pattern."""
    return any(re.fullmatch(pattern, word.lower()) for word in _WORD.findall(name))


def _may_be_ink(path: Path) -> bool:
    hidden = any(part.startswith((".", "__MACOSX")) for part in path.parts)
    return not hidden and not _NOT_INK.fullmatch(path.name.lower())


def _order(path: Path) -> tuple[bool, list[int | str]]:
    """Puts 2 before 10, and SigComp's references before its questioned signatures."""
    text = path.as_posix().casefold()
    pieces = re.split(r"(\d+)", text)
    return "questioned" in text, [int(p) if at % 2 else p for at, p in enumerate(pieces)]


def _clues(root: Path, path: Path) -> _Clues:
    number, forged, sitting = _from_name(path.name)
    folders: list[str] = []
    is_sorted = False
    for part in path.parent.parts:
        if kind := _KIND_FOLDER.fullmatch(part.lower()):
            forged, is_sorted = forged or bool(kind["forged"]), True
        elif (found := _SITTING_FOLDER.fullmatch(part.lower())) is not None:
            sitting = sitting or int(found[1])
        elif suffix := _KIND_SUFFIX.search(part):
            forged = forged or bool(suffix["forged"])
            folders = folders or [part[: suffix.start()]]
        elif folders and _says(_FORGERY, part):
            forged = True
        elif not (is_sorted and part == number) and not (folders and _DATED.fullmatch(part)):
            folders.append(part)
    return _Clues(tuple(folders), number, CorpusFile(root / path, forged, sitting))


def _from_name(as_written: str) -> tuple[str | None, bool, int | None]:
    """The writer's number, whether the signature is forged, and its sitting."""
    name = as_written.lower()
    if found := _SVC.fullmatch(name):
        sitting = (int(found[2]) - 1) // SVC_SITTING + 1
        return found[1], sitting > 2, sitting if sitting in (1, 2) else None
    if found := _SUSIG.fullmatch(name):
        return found[1], found[2] == "f", int(found[2]) if found[2].isdigit() else None
    for pattern in _SIGNED_BY:
        if found := re.fullmatch(pattern, name):
            return found["writer"], found["by"] not in (None, found["writer"]), None
    return None, _says(_FORGERY, as_written), None

"""Enrol every writer of a corpus, as a bank does with the specimens that it already has."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from edge.cli import ERROR, report, say
from edge.commands._consent import consent_given
from edge.commands._files import read_as_told
from edge.commands._state import operator
from edge.kiosk.kiosk import Kiosk, Request
from edge.policy.enrolment import EnrolmentRefused
from edge.verifier import MAX_REFERENCES, MIN_REFERENCES
from firmware_bridge import PenproofError, UnusableSignature
from firmware_bridge.files.folders import list_corpus


def add_corpus_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--corpus", type=Path, metavar="DIR", help="enrol each folder in DIR, under its name as ID"
    )
    parser.add_argument(
        "--references",
        type=int,
        choices=range(MIN_REFERENCES, MAX_REFERENCES + 1),
        metavar="N",
        help=f"with --corpus, take each writer's first N signatures (default: {MAX_REFERENCES})",
    )


def enroll_corpus(args: argparse.Namespace) -> int:
    if args.id is not None or args.device is not None:
        raise PenproofError("--corpus takes no ID, files or --device")
    writers = list_corpus(args.corpus)
    enrolled, refused = [], {}
    with Kiosk(args.state, create=True) as kiosk:
        for done, (name, files) in enumerate(writers.items(), 1):
            genuine = [file.path for file in files if not file.forged]
            try:
                _enroll(args, kiosk, name, genuine[: args.references or MAX_REFERENCES])
                enrolled.append(name)
            except PenproofError as refusal:
                refused[name] = str(refusal)
            say(
                f"{done} of {len(writers)}: {name!r} {'refused' if name in refused else 'enrolled'}"
            )
    lines = [f"enrolled {len(enrolled)}, refused {len(refused)}"]
    lines += [f"  {name!r}: {cause}" for name, cause in refused.items()]
    report(args, {"enrolled": enrolled, "refused": refused}, "\n".join(lines))
    return ERROR if refused else 0


def _enroll(args: argparse.Namespace, kiosk: Kiosk, name: str, paths: Sequence[Path]) -> None:
    request = Request(
        name, operator(), "file", args.transaction, consent=consent_given(args, kiosk)
    )
    if not args.replace:
        kiosk.require_new(name)
    try:
        references = [read_as_told(args, path).signature for path in paths]
    except OSError as error:
        raise UnusableSignature(f"{error.filename}: {error.strerror}") from None
    try:
        kiosk.enroll(request, references, replacing=args.replace)
    except EnrolmentRefused as refusal:
        raise UnusableSignature(f"{paths[refusal.index]}: {refusal}") from None

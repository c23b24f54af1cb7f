"""Collect one writer's signatures from a pad, into a corpus that penproof-train reads.

Run it again, best on another day, to add more. The files are not encrypted.
"""

import argparse
import re
from pathlib import Path

from edge.cli import say
from edge.commands._pen import add_device_option, captured, pen_settings
from edge.commands._state import add_state_option
from edge.store.settings import load_settings
from firmware_bridge import PenproofError, write_signature

# A name that is one folder on every system.
WRITER = re.compile(r"\w[\w.-]{0,63}(?<!\.)")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("corpus", metavar="CORPUS", type=Path, help="the corpus's folder")
    parser.add_argument("writer", metavar="WRITER", help="whose signature it is; use a pseudonym")
    parser.add_argument("--count", type=int, default=10, metavar="N", help="how many (default 10)")
    parser.add_argument(
        "--forgeries", action="store_true", help="somebody else imitates WRITER's signature"
    )
    add_device_option(parser)
    add_state_option(parser)


def run(args: argparse.Namespace) -> int:
    if not WRITER.fullmatch(args.writer):
        raise PenproofError(
            "a writer's name is up to 64 letters, digits, dots, dashes or underscores"
        )
    if args.count < 1:
        raise PenproofError("--count must be at least 1")
    settings = pen_settings(args, load_settings(args.state).pen)
    folder = args.corpus / args.writer / ("forgeries" if args.forgeries else "")
    # Made first, so that nobody signs for a folder that cannot be written.
    folder.mkdir(parents=True, exist_ok=True)
    for signature in captured(settings, args.count, args.state):
        taken = [int(path.stem) for path in folder.iterdir() if path.stem.isdecimal()]
        path = folder / f"{max(taken, default=0) + 1:03}.csv"
        write_signature(signature, path, overwrite=False)
        say(f"Saved {path}: {len(signature.stroke_starts)} strokes, {signature.duration_s:.1f} s.")
    return 0

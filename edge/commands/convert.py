"""Write a signature file or recording as CSV, InkML or an SVG picture."""

import argparse

from edge.commands._pen import add_rate_option
from firmware_bridge import PenproofError, read_signature, write_signature
from firmware_bridge.files import READ_FORMATS, WRITTEN_SUFFIXES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help=f"one of {READ_FORMATS}")
    parser.add_argument(
        "out", metavar="OUT", help=f"a name ending in {', '.join(WRITTEN_SUFFIXES)}"
    )
    parser.add_argument("--force", action="store_true", help="replace OUT if it exists")
    add_rate_option(parser)


def run(args: argparse.Namespace) -> int:
    try:
        write_signature(read_signature(args.file, args.rate), args.out, overwrite=args.force)
    except FileExistsError:
        raise PenproofError(f"{args.out} exists; give --force to replace it") from None
    return 0

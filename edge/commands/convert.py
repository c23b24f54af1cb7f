"""Write a signature file or recording as CSV, InkML, ISO/IEC 19794-7 or an SVG picture."""

import argparse

from edge.commands._files import add_file_options, read_as_told
from firmware_bridge import PenproofError, write_signature
from firmware_bridge.files import READ_FORMATS, WRITTEN_SUFFIXES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help=f"one of {READ_FORMATS}")
    parser.add_argument(
        "out", metavar="OUT", help=f"a name ending in {', '.join(WRITTEN_SUFFIXES)}"
    )
    parser.add_argument("--force", action="store_true", help="replace OUT if it exists")
    add_file_options(parser)


def run(args: argparse.Namespace) -> int:
    try:
        write_signature(read_as_told(args, args.file).signature, args.out, overwrite=args.force)
    except FileExistsError:
        raise PenproofError(f"{args.out} exists; give --force to replace it") from None
    return 0

"""The options that say what a signature file leaves open."""

import argparse
from pathlib import Path

from firmware_bridge.files import InkFile, read_file
from firmware_bridge.files.hints import Hints


def add_file_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("for files that do not say")
    group.add_argument("--rate", type=float, metavar="HZ", help="samples a second")
    group.add_argument("--y-grows", choices=("up", "down"), help="on a screen, y grows down")
    group.add_argument(
        "--zero-flag",
        choices=("hover", "start"),
        help="whether a pen status of 0 is a pen in the air or the start of a stroke",
    )


def read_as_told(args: argparse.Namespace, path: str | Path) -> InkFile:
    return read_file(path, Hints(args.rate, args.y_grows, args.zero_flag))

"""The options by which a command takes signatures from files or from a pad."""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path

from edge.cli import say
from edge.commands._files import add_file_options, read_as_told
from edge.store.pen_placement import load_placement
from firmware_bridge import PenproofError, Signature, UnusableSignature
from firmware_bridge.capture import PenReader, PenSettings
from firmware_bridge.capture.settings import DEVICE_FORMS

# Captures that may come out void in a row before a command gives up.
TRIES = 3


def add_pen_options(parser: argparse.ArgumentParser) -> None:
    add_device_option(parser)
    add_file_options(parser)


def add_device_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--device",
        nargs="?",
        const="",
        metavar="DEVICE[,NAME=VALUE...]",
        help=f"the pad to read: {DEVICE_FORMS}; then settings such as rotation=180",
    )


def pen_settings(args: argparse.Namespace, settings: PenSettings | None = None) -> PenSettings:
    """`settings`, or the defaults, as --device overrides them."""
    return (settings or PenSettings()).with_device(args.device or "")


def signatures(
    args: argparse.Namespace,
    files: Sequence[str | Path],
    count: int,
    settings: PenSettings | None = None,
) -> Iterator[Signature]:
    """The signatures in `files`, or with --device `count` from the pad, each when asked for."""
    if bool(files) == (args.device is not None):
        raise PenproofError("give either signature files or --device")
    if files:
        return (read_as_told(args, file).signature for file in files)
    return captured(pen_settings(args, settings), count, args.state)


def place(reader: PenReader, state: Path) -> None:
    """Turn a pen display's ink upright as the daemon does, so that their signatures match."""
    if saved := load_placement(state):
        reader.place(saved.placement)


def captured(settings: PenSettings, count: int, state: Path) -> Iterator[Signature]:
    with PenReader(settings) as reader:
        place(reader, state)
        tablet = reader.require_device()
        for number in range(1, count + 1):
            progress = f" ({number} of {count})" if count > 1 else ""
            yield _capture(reader, f"Sign on {tablet.name}{progress}.")


def _capture(reader: PenReader, prompt: str, tries: int = TRIES) -> Signature:
    capture = reader.capture()
    say(prompt)
    try:
        return capture.result()
    except UnusableSignature as void:
        if tries == 1 or not reader.status.ready:
            raise
        say(str(void))
    return _capture(reader, prompt, tries - 1)

"""Options that several commands share."""

import argparse
from collections.abc import Callable
from pathlib import Path

import msgspec

from edge.bundle import Bundle
from edge.bundle.manifest import Label
from edge.cli import report
from edge.verifier import MAX_REFERENCES, MIN_REFERENCES
from trainer.export import revise, write_bundle


def whole_number(least: int, most: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if not least <= int(text) <= most:
            raise argparse.ArgumentTypeError(f"{text} is not between {least} and {most}")
        return int(text)

    return number


def _label(text: str) -> str:
    try:
        return str(msgspec.convert(text, Label))
    except msgspec.ValidationError:
        raise argparse.ArgumentTypeError("use up to 64 letters, digits and . _ + -") from None


def add_bundle_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--bundle", type=Path, help="a bundle's folder (default: the starter)")


def add_references_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--references",
        type=whole_number(MIN_REFERENCES, MAX_REFERENCES),
        default=5,
        metavar="N",
        help="enrol each writer's first N genuine signatures (default: 5)",
    )


def add_output_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="BUNDLE", help="folder to write")
    parser.add_argument("--overwrite", action="store_true", help="replace a bundle that is there")
    parser.add_argument("--version", type=_label, help="a label (default: from the content)")


def save_bundle(args: argparse.Namespace, bundle: Bundle, **details: object) -> None:
    """Write a bundle as the output options ask, and report it. Only JSON shows the details."""
    bundle = revise(bundle, args.version)
    write_bundle(bundle, args.out, args.overwrite)
    version, size = bundle.manifest.version, sum(map(len, bundle.files.values()))
    facts = {"bundle": str(args.out), "version": version, "bytes": size, **details}
    report(args, facts, f"wrote {version} to {args.out} ({size / 1e6:.1f} MB)")

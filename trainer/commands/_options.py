"""Options that several commands share."""

import argparse
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import joblib
import msgspec

from edge.bundle import Bundle
from edge.bundle.manifest import Label, Validation
from edge.cli import report, say
from edge.verifier import MAX_REFERENCES, MIN_REFERENCES
from firmware_bridge import PenproofError
from trainer.corpus import CorpusError, Writer, open_corpus, read_all
from trainer.evaluation.comparison import RATE_LABELS
from trainer.evaluation.protocol import STRANGERS
from trainer.export import revise, write_bundle
from trainer.release_check import clear_losses
from trainer.scale.checkpoints import Checkpoints, resumable
from trainer.scale.unreadable import without_unreadable
from trainer.scale.workers import workers
from trainer.tables import aligned

MAX_DEFAULT_WORKERS = 4  # each takes 300 MB or more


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


def add_references_option(
    parser: argparse.ArgumentParser, least: int = MIN_REFERENCES, most: int = MAX_REFERENCES
) -> None:
    parser.add_argument(
        "--references",
        type=whole_number(least, most),
        default=5,
        metavar="N",
        help="enrol each writer's first N genuine signatures (default: 5)",
    )


def add_strangers_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--strangers",
        type=whole_number(0, 1_000_000),
        default=STRANGERS,
        metavar="N",
        help=f"the most random forgeries for each writer (default: {STRANGERS})",
    )


def check_writable(*paths: Path | None) -> None:
    """Refuse now what would otherwise fail after all the work."""
    for path in filter(None, paths):
        if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
            raise PenproofError(f"{path} cannot be written")


def setting(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text} is not NAME=VALUE")
    return name.strip().lower().replace("-", "_"), value.strip().lower()


def add_workers_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--workers",
        type=whole_number(1, 1024),
        default=min(joblib.cpu_count(), MAX_DEFAULT_WORKERS),
        metavar="N",
        help="processes on this machine (default: %(default)s)",
    )


def add_skip_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--skip-unreadable", action="store_true", help="go on without files that cannot be used"
    )


def add_run_options(parser: argparse.ArgumentParser, work_default: str) -> None:
    """For a command that reads corpora and may run for long."""
    add_workers_option(parser)
    parser.add_argument("--scheduler", metavar="ADDRESS", help="use this Dask cluster instead")
    parser.add_argument(
        "--work", type=Path, metavar="DIR", help=f"for checkpoints (default: {work_default})"
    )
    add_skip_option(parser)


@contextmanager
def long_run(args: argparse.Namespace, work: Path, *name: object) -> Iterator[Checkpoints]:
    """Workers and checkpoints, as the run options ask. A run of the same `name` is resumed."""
    with workers(args.workers, args.scheduler), resumable(args.work or work, *name) as checkpoints:
        yield checkpoints


def readable(args: argparse.Namespace, folders: Sequence[Path]) -> list[Writer]:
    """The corpora's writers, left on disk, once every file is checked and each bad one named."""
    corpus, faults = without_unreadable(
        [each for folder in folders for each in open_corpus(folder)]
    )
    name_faults(args, faults)
    return corpus


def in_memory(args: argparse.Namespace, folder: Path) -> list[Writer]:
    """Like `readable`, for a corpus to test on."""
    corpus, faults = read_all(open_corpus(folder))
    name_faults(args, list(faults.values()))
    return corpus


def name_faults(args: argparse.Namespace, faults: Sequence[str]) -> None:
    """Name each unusable file, and raise `CorpusError` unless the options say to go on."""
    for fault in faults:
        say(fault)
    if faults and not args.skip_unreadable:
        raise CorpusError(
            f"{len(faults)} of the corpus's files cannot be used; --skip-unreadable leaves them out"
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
    text = f"wrote {version} to {args.out} ({size / 1e6:.1f} MB)"
    if validation := bundle.manifest.validation:
        facts["validation"] = msgspec.to_builtins(validation)
        text += f"\n\n{_beside_starter(validation)}"
    report(args, facts, text)
    if losses := clear_losses(bundle.manifest):
        say(f"this bundle is clearly worse than the starter ({'; '.join(losses)})")


def _beside_starter(validation: Validation) -> str:
    heading = f"{validation.writers} held-out writers, {validation.forgeries} forgeries"
    rows = (
        [RATE_LABELS[name], f"{rate.bundle:.2f}%", f"{rate.starter:.2f}%"]
        for name, rate in validation.rates.items()
    )
    return aligned([heading, "this bundle", "the starter"], rows)

"""Where `train` and `calibrate` find their writers: in folders, and head office's customers."""

import argparse
import heapq
import zlib
from collections.abc import Sequence
from pathlib import Path

from edge.cli import say
from trainer.commands._options import readable
from trainer.commands._relay import add_store_arguments, office_store
from trainer.corpus import CorpusError, Writer
from trainer.fleet.customers import signatures
from trainer.training import MIN_WRITERS, USUAL_REFERENCES

MOST_CUSTOMERS = 1000  # they are held in memory, at about 100 kB each


def add_customers_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--customers", action="store_true", help="use head office's own customers; it needs --keys"
    )
    add_store_arguments(parser, required=False)


def given_writers(args: argparse.Namespace, folders: Sequence[Path]) -> list[Writer]:
    """Return the writers that the options name. Raises `CorpusError` if they name none."""
    if args.customers != bool(args.keys):
        raise CorpusError("--customers and --keys DIR go together")
    if not folders and not args.customers:
        raise CorpusError("name a corpus's folder, or give --customers")
    return [*readable(args, folders), *(_customers(args) if args.customers else ())]


def _customers(args: argparse.Namespace) -> list[Writer]:
    with office_store(args) as store:
        # A checksum of the ID draws the same sample each time, from all branches and years.
        chosen = heapq.nsmallest(
            MOST_CUSTOMERS,
            signatures(store),
            key=lambda customer: (not customer[2], zlib.crc32(customer[0].encode())),
        )
    returning = [
        Writer(name, references[:USUAL_REFERENCES] + later)
        for name, references, later in chosen
        if later
    ]
    if len(returning) >= MIN_WRITERS:
        say(f"using {len(returning)} customers who have later signatures")
        return returning
    say(f"only {len(returning)} customers have later signatures, and one sitting flatters a bundle")
    return [Writer(name, references + later) for name, references, later in chosen]

"""Fit a model for each customer, and write them to a pack for the kiosks.

The bundle must be of a recipe that has per-writer models: svm-2 or combined.
"""

import argparse
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import TypeVar

from edge import UnusableSignature, Verifier
from edge.bundle import BundleError
from edge.cli import report, say
from edge.policy import acts
from edge.policy.enrolment import check_references
from edge.policy.merging import merge
from edge.policy.records import PersonalModel, Record
from edge.verifier import MAX_REFERENCES, MIN_REFERENCES
from trainer.commands._office import add_office_arguments, head_office
from trainer.commands._options import add_workers_option
from trainer.corpus import CorpusError, open_corpus
from trainer.fleet.customers import new_customer, read_pack, write_pack
from trainer.personal import Personaliser
from trainer.scale.workers import each, workers

Item = TypeVar("Item")

CUSTOMERS_PER_TASK = 25
TASKS_AT_ONCE = 32


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "customers",
        type=Path,
        metavar="CUSTOMERS",
        help="a pack that a kiosk exported, or a folder with a folder of references for each ID",
    )
    add_office_arguments(parser)
    parser.add_argument("--bundle", type=Path, required=True, help="the one that the kiosks serve")
    parser.add_argument("--out", type=Path, required=True, metavar="PACK", help="file to write")
    parser.add_argument("--overwrite", action="store_true", help="replace a file that is there")
    parser.add_argument(
        "--to", action="append", default=[], metavar="NAME", help="a kiosk (default: all of them)"
    )
    add_workers_option(parser)


def run(args: argparse.Namespace) -> int:
    verifier, office = Verifier.load(args.bundle), head_office(args)
    if not verifier.bundle.manifest.settings.personal:
        recipe = verifier.bundle.manifest.recipe
        raise BundleError(f"recipe {recipe} has no per-writer models; svm-2 and combined do")
    source = args.customers
    records = _enrolled(verifier, source) if source.is_dir() else read_pack(office, source)
    counts = Counter(customers=0, with_model=0)

    def fitted() -> Iterator[Record]:
        for tasks in _batches(_batches(records, CUSTOMERS_PER_TASK), TASKS_AT_ONCE):
            for record in chain.from_iterable(each(partial(_fit, verifier), tasks, "customers")):
                if record.enrolments:
                    model = record.model_for(record.candidates[0], verifier.bundle.digest)
                    counts.update(customers=1, with_model=int(model is not None))
                    if not model:
                        say(f"{record.id} gets no model: train this old bundle again")
                yield record

    with workers(args.workers):
        write_pack(office, args.out, fitted(), args.to, overwrite=args.overwrite)
    text = (
        f"wrote {counts['customers']} customers, {counts['with_model']} with a model, to {args.out}"
    )
    report(args, {"pack": str(args.out), **counts}, text)
    return 0


def _enrolled(verifier: Verifier, folder: Path) -> Iterator[Record]:
    """Under a kiosk's own rules for references. Forgeries in the folder are never read."""
    for writer in open_corpus(folder):
        if not MIN_REFERENCES <= len(writer.genuine) <= MAX_REFERENCES:
            raise CorpusError(
                f"{writer.name} has {len(writer.genuine)} references, "
                f"and a customer needs {MIN_REFERENCES} to {MAX_REFERENCES}"
            )
        references = list(writer.genuine)
        try:
            check_references(verifier, references)
        except UnusableSignature as error:
            raise CorpusError(f"{writer.name}: {error}") from None
        yield new_customer(writer.name, references)


def _fit(verifier: Verifier, records: Sequence[Record]) -> list[Record]:
    personalise = Personaliser(verifier.bundle)

    def with_models(record: Record) -> Record:
        for enrolment in record.candidates:
            if model := personalise(
                [verifier.prepare(i.signature()) for i in enrolment.references]
            ):
                fitted = PersonalModel(verifier.bundle.digest, model)
                record = merge(record, acts.add_model(record, enrolment, fitted))
        return record

    return [with_models(record) for record in records]


def _batches(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    remaining = iter(items)
    return iter(lambda: list(islice(remaining, size)), [])

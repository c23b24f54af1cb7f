"""Fit and measure every combination of some recipes and settings.

Shared stages are done once, and the same command resumes an interrupted sweep.
"""

import argparse
import math
from itertools import product
from pathlib import Path

from edge.cli import add_json_option, report
from firmware_bridge import PenproofError
from trainer.commands._options import (
    add_run_options,
    add_strangers_option,
    check_writable,
    in_memory,
    long_run,
    readable,
    setting,
)
from trainer.corpus import CorpusError
from trainer.evaluation.arrangement import Arrangement
from trainer.evaluation.research import MOST_REFERENCES
from trainer.recipes import RECIPES, SETTINGS
from trainer.research.workbench.grid import Cell, CellResult, run_grid
from trainer.tables import aligned, write_csv
from trainer.training import check_size

MAX_CELLS = 10_000
DEFAULTS = {"recipe": "i-vector", "references": "5", "seed": "0"}
RESULTS = ["skilled_eer", "skilled_eer_low", "skilled_eer_high", "random_eer"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("corpora", type=Path, nargs="+", metavar="CORPUS", help="to fit on")
    parser.add_argument("--test", type=Path, required=True, metavar="CORPUS", help="other writers")
    parser.add_argument(
        "--set",
        type=setting,
        action="append",
        default=[],
        metavar="NAME=A,B",
        help=f"values to try for one of: {', '.join([*DEFAULTS, *SETTINGS])}",
    )
    parser.add_argument("--out", type=Path, metavar="CSV", help="also write the results here")
    add_strangers_option(parser)
    add_run_options(parser, work_default="the current folder")
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    axes: dict[str, list[str]] = {}
    for name, text in args.set:
        axes[name] = [*dict.fromkeys([*axes.get(name, []), *map(str.strip, text.split(","))])]
    if (count := math.prod(map(len, axes.values()))) > MAX_CELLS:
        raise PenproofError(f"the grid has {count} cells, and the limit is {MAX_CELLS}")
    choices = [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]
    cells = [_cell(DEFAULTS | choice, args.strangers) for choice in choices]
    check_writable(args.out)
    test, folders = args.test.resolve(), [folder.resolve() for folder in args.corpora]
    if any(test.is_relative_to(folder) or folder.is_relative_to(test) for folder in folders):
        raise CorpusError("the test corpus overlaps those to fit on, which would flatter the EER")

    with long_run(args, Path(), "sweep", folders, test) as checkpoints:
        training = [writer for writer in readable(args, folders) if writer.genuine]
        check_size(training)
        outcomes = run_grid(cells, training, in_memory(args, test), checkpoints)
        header, rows = [*axes, *RESULTS], []
        for choice, cell in zip(choices, cells, strict=True):
            rows.append([*choice.values(), *_results(outcomes[cell])])
        if args.out:
            write_csv(args.out, header, rows)
    text = aligned(header, ([*map(_shown, row)] for row in rows))
    report(args, {"results": [dict(zip(header, row, strict=True)) for row in rows]}, text)
    return 0


def _cell(choice: dict[str, str], strangers: int) -> Cell:
    name, references, seed = (choice.pop(key) for key in DEFAULTS)
    if name not in RECIPES:
        raise PenproofError(f"no recipe is called {name}; there are {', '.join(RECIPES)}")
    if not (references.isdecimal() and 1 <= int(references) <= MOST_REFERENCES):
        raise PenproofError(f"references must be from 1 to {MOST_REFERENCES}, not {references}")
    if not seed.isdecimal():
        raise PenproofError(f"a seed must be a whole number, not {seed}")
    return Cell(RECIPES[name].changed(choice), Arrangement(int(references), strangers), int(seed))


def _results(outcome: CellResult) -> list[float | None]:
    return [outcome.skilled_eer, *(outcome.interval or (None, None)), outcome.random_eer]


def _shown(value: str | float | None) -> str:
    return f"{value:.2f}" if isinstance(value, float) else value or ""

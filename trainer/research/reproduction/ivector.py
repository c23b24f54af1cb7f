"""The i-vector paper's experiments: fitted on SVC2004 Task 1, and tested on Task 2."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from itertools import product

from trainer.corpus import Corpus
from trainer.evaluation.arrangement import Arrangement
from trainer.recipes import RECIPES
from trainer.research.reproduction import published
from trainer.research.reproduction.paper_table import PaperFigure, PaperTable
from trainer.research.workbench.grid import Cell, CellResult, run_grid
from trainer.scale.checkpoints import Checkpoints

FIRST_TEN = Arrangement(references=10)
SMALL = {"components": 64, "rank": 110}  # the size of Table 4 and Figures 8 and 9
LARGE = {"components": 256, "rank": 300}  # the best of Table 7
# What the paper describes, with scikit-learn's defaults and a common count where it is silent.
LITERAL = {
    "unit_length": False,
    "svm_bias": "all-genuine",
    "svm_cost": 1,
    "svm_sharpness": 1,
    "low_pass_hz": 50,
    "max_lift_s": 0.01,
    "t_iterations": 10,
}


@dataclass(frozen=True)
class Scope:
    components: Collection[int]
    ranks: Collection[int]
    draws: int
    seeds: int
    ablations: bool


# Each table has those of its rows that are among the ranks.
REDUCED = Scope(components=(64, 256), ranks=(60, 110, 100, 300), draws=10, seeds=1, ablations=False)
FULL = Scope(components=(64, 128, 256), ranks=range(301), draws=50, seeds=3, ablations=True)


@dataclass(frozen=True)
class PlannedFigure:
    """A figure that is still to be measured."""

    cell: Cell | None
    paper: float | None = None
    measure: str = "skilled_eer"
    with_interval: bool = False

    def figure(self, outcomes: Mapping[Cell, CellResult]) -> PaperFigure:
        if self.cell is None:
            return PaperFigure(paper=self.paper)
        outcome = outcomes[self.cell]
        interval = outcome.interval if self.with_interval else None
        return PaperFigure(getattr(outcome, self.measure), self.paper, interval)


PlannedTable = tuple[str, list[str], dict[str, list[PlannedFigure]]]  # title, header and rows


def reproduce(
    training: Corpus, test: Corpus, scope: Scope, checkpoints: Checkpoints
) -> list[PaperTable]:
    plans = [*_grids(scope), _rates(), _reference_counts(scope), _rivals(), _causes(scope)]
    entries = [entry for _, _, rows in plans for row in rows.values() for entry in row]
    outcomes = run_grid((each.cell for each in entries if each.cell), training, test, checkpoints)
    return [
        PaperTable(title, header, {name: [e.figure(outcomes) for e in rows[name]] for name in rows})
        for title, header, rows in plans
    ]


def _cell(recipe: str, protocol: Arrangement = FIRST_TEN, **changes: object) -> Cell:
    return Cell(RECIPES[recipe].changed(changes), protocol)


def _grids(scope: Scope) -> list[PlannedTable]:
    def grid(title: str, paper: Mapping[int, tuple[float, ...]], *methods: str) -> PlannedTable:
        columns = list(product((64, 128, 256), methods))
        rows = {
            str(rank): [
                PlannedFigure(method_cell(method, components=components, rank=rank), figure)
                for (components, method), figure in zip(columns, figures, strict=True)
                if components in scope.components
            ]
            for rank, figures in paper.items()
            if rank in scope.ranks
        }
        header = [f"{count} {method}" for count, method in columns if count in scope.components]
        return title, ["rank", *header], rows

    def method_cell(method: str, components: int, rank: int) -> Cell:
        if method in RECIPES:
            return _cell(method, components=components, rank=rank)
        return _cell("wccn", normalisation=method, components=components, rank=rank)

    other = "; the paper's are on SigWiComp2013"
    return [
        grid(f"Table 1: normalisation, with WCCN{other}", published.TABLE_1, "warping", "mvn"),
        grid(f"Table 2: no transform, and NAP{other}", published.TABLE_2, "cosine", "nap"),
        grid(f"Table 3: per-writer transforms{other}", published.TABLE_3, "wccn-2", "nap-2"),
        grid(f"Table 5: SVM and SVM-2{other}", published.TABLE_5, "i-vector", "svm-2"),
        grid("Table 7: SVM and SVM-2, both on SVC2004", published.TABLE_7, "i-vector", "svm-2"),
    ]


def _rates() -> PlannedTable:
    rows = {
        name: [
            PlannedFigure(_cell(name, FIRST_TEN, rate_hz=rate, **SMALL), paper)
            for rate, paper in zip((50, 100), figures, strict=True)
        ]
        for name, figures in {**published.TABLE_4, "lda": (None, None)}.items()
    }
    title = "Table 4: half and full sampling rate; the paper's are 100 and 200 Hz on SigWiComp2013"
    return title, ["recipe", "50 Hz", "100 Hz"], rows


def _reference_counts(scope: Scope) -> PlannedTable:
    rows = {}
    for count in range(1, 11):
        cell = _cell("wccn-2", Arrangement(count, draws=scope.draws, probes=(10, 20)), **SMALL)
        rows[str(count)] = [PlannedFigure(cell), PlannedFigure(cell, measure="deviation")]
    title = f"Figures 8 and 9: WCCN-2, over {scope.draws} draws from the first ten signatures"
    return title, ["references", "mean EER", "standard deviation"], rows


def _rivals() -> PlannedTable:
    rows = {
        name: [PlannedFigure(None, eer if references == count else None) for count in (5, 10)]
        for name, (references, eer) in published.TABLE_8.items()
    }
    rows["SVM-2"] = [
        PlannedFigure(_cell("svm-2", Arrangement(count), **LARGE), paper, with_interval=True)
        for count, paper in ((5, None), (10, published.BEST_EER))
    ]
    return "Table 8: methods on SVC2004", ["method", "5 references", "10 references"], rows


def _causes(scope: Scope) -> PlannedTable:
    ours = _cell("svm-2", FIRST_TEN, **LARGE)
    protocols = {
        "references 1-10, probes 11-20": FIRST_TEN,
        "10 references drawn from all 20": Arrangement(10, draws=5),
        "references 1-5, probes 6-10": Arrangement(5, probes=(5, 10)),
        "references 1-5, probes 11-20": Arrangement(5, probes=(10, 20)),
    }
    cells = {name: replace(ours, protocol=protocol) for name, protocol in protocols.items()}
    cells |= {f"seed {seed}": replace(ours, seed=seed) for seed in range(1, scope.seeds)}
    changes = {name: value for name, value in LITERAL.items() if scope.ablations}
    for name, value in changes.items():
        cells[f"{name}={value}"] = _cell("svm-2", FIRST_TEN, **LARGE, **{name: value})
    literal = cells["as written"] = _cell("svm-2", FIRST_TEN, **LARGE, **LITERAL)
    cells["as written, 10 drawn from all 20"] = replace(literal, protocol=Arrangement(10, draws=5))
    rows = {
        name: [
            PlannedFigure(cell, with_interval=True),
            PlannedFigure(cell, measure="own_thresholds_eer"),
        ]
        for name, cell in cells.items()
    }
    title = "What moves SVM-2's EER, at 256 components and rank 300"
    return title, ["experiment", "one threshold", "a threshold for each writer"], rows

"""Fit and measure many recipes, doing each shared stage once."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

import msgspec
import numpy as np

from edge import Signature, Verifier
from edge.arrays import Arrays
from edge.scoring.model import Descriptions
from trainer.corpus import Corpus
from trainer.evaluation.arrangement import Arrangement
from trainer.evaluation.figures import Interval, eer_with_interval, equal_error_rate, writer_eers
from trainer.evaluation.protocol import pooled, score_corpus
from trainer.evaluation.research import ResearchVerifier
from trainer.recipes import Recipe
from trainer.scale.checkpoints import Checkpoints, key_of
from trainer.scale.workers import each
from trainer.training import fit_files, uncalibrated


@dataclass(frozen=True)
class Cell:
    recipe: Recipe
    protocol: Arrangement
    seed: int = 0


class CellResult(msgspec.Struct, frozen=True):
    """EERs in percent. With draws they are means, and `deviation` is that of the skilled EER."""

    skilled_eer: float | None
    interval: Interval | None
    deviation: float | None
    own_thresholds_eer: float | None  # the mean of each writer's own skilled EER
    random_eer: float | None


def run_grid(
    cells: Iterable[Cell], training: Corpus, test: Corpus, checkpoints: Checkpoints
) -> dict[Cell, CellResult]:
    """Each recipe is fitted on all of `training`. The `test` corpus must be in memory."""
    corpora = key_of(training, test)
    keys = {cell: key_of(corpora, repr(cell)) for cell in cells}
    groups = defaultdict(list)
    for cell, key in keys.items():
        if not checkpoints.has(key):
            groups[_front_end(cell)].append((cell, key))
    work = partial(_run_group, training, test, checkpoints)
    list(each(work, list(groups.values()), "models"))
    return {
        cell: msgspec.json.decode(checkpoints.read(key)["outcome"].tobytes(), type=CellResult)
        for cell, key in keys.items()
    }


def _front_end(cell: Cell) -> tuple[object, ...]:
    """Cells that agree in this describe each signature alike."""
    settings, plan = cell.recipe.settings, cell.recipe.ivector
    style = settings.ivector
    return (
        (cell.seed, settings.trajectory, settings.alignment, settings.habits, settings.whole),
        style and (style.framing, style.quick, style.unit_length),
        (plan.components, plan.rank, plan.ubm_iterations, plan.t_iterations),
    )


def _run_group(
    training: Corpus, test: Corpus, checkpoints: Checkpoints, cells: Sequence[tuple[Cell, str]]
) -> None:
    memory: dict[Signature, Descriptions] = {}

    @lru_cache(maxsize=1)
    def fitted(recipe: Recipe, seed: int) -> Verifier:
        files = fit_files(training, recipe, seed, checkpoints)
        return ResearchVerifier(uncalibrated(recipe, files), memory=memory)

    for cell, key in sorted(cells, key=lambda pair: repr(pair[0].recipe)):
        checkpoints.write(key, _measure(fitted(cell.recipe, cell.seed), test, cell.protocol))


def _measure(verifier: Verifier, test: Corpus, protocol: Arrangement) -> Arrays:
    rng = np.random.default_rng(0)
    draws = [[protocol.arrange(writer, rng) for writer in test] for _ in range(protocol.draws or 1)]
    runs = [
        score_corpus(verifier, drawn, protocol.references, protocol.strangers) for drawn in draws
    ]
    skilled, interval = eer_with_interval(runs, "skilled")
    deviation = own = None
    if skilled is not None:
        eers = [equal_error_rate(pooled(run, "genuine"), pooled(run, "skilled")) for run in runs]
        deviation = float(np.std(eers))
        own = float(np.nanmean([writer_eers(run) for run in runs]))
    outcome = CellResult(skilled, interval, deviation, own, eer_with_interval(runs, "random")[0])
    return {"outcome": np.frombuffer(msgspec.json.encode(outcome), np.uint8)}

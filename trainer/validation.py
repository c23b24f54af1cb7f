"""Measure a new bundle beside the starter, on writers whom neither was fitted on."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

from edge import Verifier
from edge.bundle import Bundle, OperatingPoint
from edge.bundle.manifest import BesideStarter, Validation
from trainer.corpus import Corpus, CorpusError, Writer
from trainer.evaluation.comparison import rate_changes
from trainer.evaluation.protocol import STRANGERS, Scores, score_forms
from trainer.forgeries import made_up_forgeries
from trainer.scale.shards import evenly

MOST_WRITERS = 500  # ample to show every limit
LEAST_REAL_FORGERIES = 20  # with fewer in all, made-up ones stand in for them
MADE_UP_FORGERIES = 20  # for each writer
RANDOM_ATTEMPTS = 25_000  # twice what it takes to show the strictest limit on them


class HeldOut:
    """Writers who are kept out of a fit, and the attempts by which each bundle is judged."""

    def __init__(
        self,
        writers: Corpus,
        references: int,
        folds: int = 1,
        random_attempts: int = RANDOM_ATTEMPTS,
    ) -> None:
        """Raises `CorpusError` unless a writer has a genuine signature beyond the references."""
        usable = [writer for writer in writers if len(writer.genuine) > references]
        if not usable:
            raise CorpusError(f"no writer has more than {references} genuine signatures")
        # Forgeries are scarce, so the writers who have some come first.
        chosen = evenly([writer for writer in usable if writer.forgeries], MOST_WRITERS)
        chosen += evenly([w for w in usable if not w.forgeries], MOST_WRITERS - len(chosen))
        dealt = [chosen[fold::folds] for fold in range(folds)]
        self.references = references
        self._strangers = min(STRANGERS, random_attempts // len(chosen) + 1)
        self._real = [len(writer.forgeries) for fold in dealt for writer in fold]
        self.has_real_forgeries = sum(self._real) >= LEAST_REAL_FORGERIES
        seeds = itertools.count()
        self.folds = [[self._with_made_up(w, next(seeds)) for w in fold] for fold in dealt]
        self.starter = Verifier.load()
        (self.starter_scores,) = self.score([self.starter.bundle] * folds)

    def score(self, bundles: Sequence[Bundle]) -> list[Scores]:
        """Score each fold by its own bundle, once for each way in which such a bundle decides."""
        by_fold = [
            score_forms(Verifier(bundle), writers, self.references, self._strangers)
            for bundle, writers in zip(bundles, self.folds, strict=True)
        ]
        return [[*itertools.chain(*form)] for form in zip(*by_fold, strict=True)]

    def without_made_up(self, scores: Scores) -> Scores:
        """Return all writers' scores, less those of made-up forgeries."""
        pairs = zip(scores, self._real, strict=True)
        return [replace(writer, skilled=writer.skilled[:real]) for writer, real in pairs]

    def validate(self, scores: Scores, point: OperatingPoint) -> Validation:
        """Return the record, for a manifest, of how these scores compare with the starter's."""
        changes = rate_changes(self.starter_scores, self.starter.thresholds, scores, point)
        return Validation(
            starter=self.starter.bundle.manifest.version,
            writers=len(scores),
            forgeries="real" if self.has_real_forgeries else "made-up",
            rates={
                name: BesideStarter(*(round(rate, 3) for rate in (each.new, each.old, each.error)))
                for name, each in changes.items()
            },
        )

    def _with_made_up(self, writer: Writer, seed: int) -> Writer:
        if self.has_real_forgeries:
            return writer
        # A forger has no copy of the references, so these are made from the other signatures.
        made_up = made_up_forgeries(writer.genuine[self.references :], MADE_UP_FORGERIES, seed)
        return replace(writer, forgeries=[*writer.forgeries, *made_up])

"""The forward path: a signature's trace, each scorer's evidence, and one score."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from edge.arrays import Arrays
from edge.features.trace import TraceSettings, trace
from edge.scoring.ivector import IVectorScorer, IVectorSettings
from edge.scoring.scorer import Evidence, Files, Scorer
from firmware_bridge import Signature

# Each scorer is switched on by the field of `Settings` that has its name.
SCORERS = {"ivector": IVectorScorer}

Descriptions = dict[str, Any]


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    decided_by: str  # the name of the evidence that is the score
    trace: TraceSettings = TraceSettings()
    ivector: IVectorSettings | None = None


class Model:
    def __init__(self, settings: Settings, files: Files) -> None:
        self.settings = settings
        self._scorers: dict[str, Scorer[Any]] = {
            name: scorer(getattr(settings, name), files)
            for name, scorer in SCORERS.items()
            if getattr(settings, name) is not None
        }

    def describe(self, signature: Signature) -> Descriptions:
        path = trace(signature, self.settings.trace)
        return {name: scorer.describe(path) for name, scorer in self._scorers.items()}

    def enroll(self, references: Sequence[Descriptions]) -> dict[str, Arrays]:
        return {
            name: scorer.enroll([reference[name] for reference in references])
            for name, scorer in self._scorers.items()
        }

    def compare(self, template: dict[str, Arrays], probe: Descriptions) -> Evidence:
        evidence: Evidence = {}
        for name, scorer in self._scorers.items():
            evidence |= scorer.compare(template[name], probe[name])
        return evidence

    def score(self, evidence: Evidence) -> float:
        return evidence[self.settings.decided_by]

"""The one kind of plug-in that every scorer is.

A new scorer is a module with a `Scorer` and its `ScorerSettings`, and one field in
`edge.scoring.model.ModelSettings`. Every number that shapes a score belongs in the settings,
which a bundle carries, so that a new release of Penproof cannot change what an old bundle decides.
"""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, ClassVar, Generic, TypeVar

import numpy as np
from msgspec import Meta, Struct

from edge.arrays import Array, Arrays
from edge.features.trajectory import Trajectory

Description = TypeVar("Description")
Evidence = dict[str, float]
Files = Mapping[str, bytes]

Positive = Annotated[float, Meta(gt=0)]
Share = Annotated[float, Meta(ge=0, le=1)]

# Evidence that is not weighed but taken off the score as it stands. Several scorers' add up.
PENALTY = "penalty"
# How many strokes at the start, and at the end, seem to have no counterpart in the references.
EXTRA_FIRST, EXTRA_LAST = "extra_first_strokes", "extra_last_strokes"

# A writer's spread comes from the first references alone, so that updates cannot loosen it.
SPREAD_REFERENCES = 5
# A spread from one sitting says only a little about the next, so most of it is ignored.
SPREAD_POWER = 0.25


class Scorer(Generic[Description]):
    """Compares a signature with a customer's references in its own way."""

    # What a teller is told when some of its evidence lowers a score.
    evidence_by_reason: ClassVar[Mapping[str, Sequence[str]]] = {}
    # The name of another scorer whose descriptions this one is given, in place of its own.
    builds_on: str | None = None

    def describe(self, trajectory: Trajectory) -> Description:
        """Do the work on one signature that does not depend on whose it is said to be."""
        raise NotImplementedError

    def enroll(self, references: Sequence[Description], weights: Array) -> Arrays:
        """Make this scorer's part of a template. The references' `weights` add up to 1."""
        raise NotImplementedError

    def compare(self, template: Arrays, probe: Description) -> Evidence:
        """Measure, by name, how the probe agrees with this scorer's part of a template."""
        raise NotImplementedError


class ScorerSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """What a bundle's manifest says about one scorer."""

    def scorer(self, files: Files) -> Scorer[Any]:
        """Make the scorer from these settings and a bundle's files."""
        raise NotImplementedError


def mean_of_others(references: Array) -> Array:
    """For each reference along axis 0, the mean of all the rest."""
    return np.asarray((references.sum(axis=0) - references) / max(len(references) - 1, 1))

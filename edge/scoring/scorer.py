"""What a scorer must provide."""

from collections.abc import Mapping, Sequence
from typing import Protocol, TypeVar

import numpy as np

from edge.arrays import Array, Arrays
from edge.features.trace import Trace

Description = TypeVar("Description")
Evidence = dict[str, float]
Files = Mapping[str, bytes]

# A writer's spread comes from the first references alone, so that updates cannot loosen it.
SPREAD_REFERENCES = 5
# A spread from one sitting says only a little about the next, so most of it is ignored.
SPREAD_POWER = 0.25


def mean_of_others(references: Array) -> Array:
    """For each reference along axis 0, the mean of all the rest."""
    return np.asarray((references.sum(axis=0) - references) / max(len(references) - 1, 1))


def mismatch(log_distance: Array, log_spread: Array, power: Array | float = SPREAD_POWER) -> Array:
    """The logarithm of a distance over a power of the references' own."""
    return np.asarray(log_distance - power * log_spread)


class Scorer(Protocol[Description]):
    """Made from its settings and a bundle's files."""

    def describe(self, trace: Trace) -> Description:
        """The work on one signature that does not depend on whose it is said to be."""

    def enroll(self, references: Sequence[Description]) -> Arrays:
        """This scorer's part of a template."""

    def compare(self, template: Arrays, probe: Description) -> Evidence:
        """Named measures of how the probe agrees with the template."""

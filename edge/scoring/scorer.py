"""What a scorer must provide."""

from collections.abc import Mapping, Sequence
from typing import Protocol, TypeVar

from edge.arrays import Arrays
from edge.features.trace import Trace

Description = TypeVar("Description")
Evidence = dict[str, float]
Files = Mapping[str, bytes]


class Scorer(Protocol[Description]):
    """Made from its settings and a bundle's files."""

    def describe(self, trace: Trace) -> Description:
        """The work on one signature that does not depend on whose it is said to be."""

    def enroll(self, references: Sequence[Description]) -> Arrays:
        """This scorer's part of a template."""

    def compare(self, template: Arrays, probe: Description) -> Evidence:
        """Named measures of how the probe agrees with the template."""

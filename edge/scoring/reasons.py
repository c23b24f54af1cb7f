"""Put what lowered a score into words for a teller."""

from collections import defaultdict
from collections.abc import Mapping

MOST_REASONS = 3
LEAST_SHARE = 0.3  # of the strongest reason's weight
GENERAL = "does not match the references closely enough"


def reasons(
    contributions: Mapping[str, float], reason_by_evidence: Mapping[str, str]
) -> tuple[str, ...]:
    """The strongest first, from what each kind of evidence added to the score."""
    harm: defaultdict[str, float] = defaultdict(float)
    for name in contributions.keys() & reason_by_evidence.keys():
        harm[reason_by_evidence[name]] -= contributions[name]
    least = LEAST_SHARE * max([*harm.values(), 0])
    worst = sorted(harm, key=harm.__getitem__, reverse=True)[:MOST_REASONS]
    return tuple(reason for reason in worst if harm[reason] > least) or (GENERAL,)

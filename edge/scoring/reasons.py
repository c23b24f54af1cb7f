"""Put what lowered a score into words for a teller."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

MOST_REASONS = 3
LEAST_SHARE = 0.3  # of the strongest reason's weight
GENERAL = "does not match the references closely enough"


def reasons(
    contributions: Iterable[tuple[str, float]], reason_by_evidence: Mapping[str, str]
) -> tuple[str, ...]:
    """The strongest first, from what each kind of evidence added to the score."""
    harm: defaultdict[str, float] = defaultdict(float)
    for name, contribution in contributions:
        if name in reason_by_evidence:
            harm[reason_by_evidence[name]] -= contribution
    least = LEAST_SHARE * max([*harm.values(), 0])
    worst = sorted(harm, key=harm.__getitem__, reverse=True)[:MOST_REASONS]
    return tuple(reason for reason in worst if harm[reason] > least) or (GENERAL,)

"""Put what lowered a score into words for a teller."""

from collections import defaultdict
from collections.abc import Mapping

MOST_REASONS = 3
LEAST_SHARE = 0.3  # of the strongest reason's weight
GENERAL = "does not match the references closely enough"

_EVIDENCE_BY_REASON = {
    "different shape": ("distance", "shape", "more_turning", "less_turning"),
    "speeds up and slows down in other places": ("speed", "speed_detail", "effort"),
    "different rhythm": ("timing", "rhythm"),
    "different pressure": ("pressure", "pressure_change"),
    "different handwriting style": ("style_angle", "style_margin"),
    "slower than usual": ("more_ink_time", "less_agility"),
    "faster than usual": ("less_ink_time", "more_agility"),
    "longer pauses than usual": ("more_air_time",),
    "shorter pauses than usual": ("less_air_time",),
    "shakier than usual": ("more_sharpness", "more_speed_range"),
    "more evenly drawn than usual": ("less_sharpness", "less_speed_range"),
}
_REASON = {name: reason for reason, names in _EVIDENCE_BY_REASON.items() for name in names}


def reasons(contributions: Mapping[str, float]) -> tuple[str, ...]:
    """The strongest first, from what each kind of evidence added to the score."""
    harm: defaultdict[str, float] = defaultdict(float)
    for name in contributions.keys() & _REASON.keys():
        harm[_REASON[name]] -= contributions[name]
    least = LEAST_SHARE * max([*harm.values(), 0])
    worst = sorted(harm, key=harm.__getitem__, reverse=True)[:MOST_REASONS]
    return tuple(reason for reason in worst if harm[reason] > least) or (GENERAL,)

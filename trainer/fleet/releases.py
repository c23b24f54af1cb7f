"""Whether a release does worse in the field than the one that it replaced."""

from collections.abc import Iterable, Sequence
from typing import Literal

from msgspec import Struct

from edge.store.tallies import Counts, Tally
from trainer.fleet.rates import Estimate, Rate, increase, turned_away

# A large fleet makes the smallest rise certain. One of under two points is not worth an alarm.
NOTABLE_RISE = 0.02
# A release looks no worse once a rise of five points is ruled out. A smaller margin would need
# more attempts than one canary sees in a month.
MARGIN = 0.05


class ReleaseVerdict(Struct, frozen=True):
    """`rise` is in the share of customers turned away at their first try."""

    verdict: Literal["worse", "no worse", "too early"]
    rise: Estimate | None

    def __str__(self) -> str:
        if self.rise is None:
            return "has no first tries to compare with those of the release before it"
        points = f"{100 * self.rise.value:+.1f} points"
        span = f"95% interval {100 * self.rise.low:+.1f} to {100 * self.rise.high:+.1f}"
        words = {
            "worse": "turns more customers away than the release before it",
            "no worse": "looks no worse than the release before it",
            "too early": "has had too few first tries to judge",
        }
        return f"{words[self.verdict]} ({points} at the first try; {span})"


def judge_release(release: int, kiosks: Iterable[Sequence[Tally]]) -> ReleaseVerdict:
    """Compare a release, at each kiosk, with the last one that served customers there before it."""
    rise = increase(_before_and_after(release, tallies) for tallies in kiosks)
    if rise and rise.low > 0 and rise.value >= NOTABLE_RISE:
        return ReleaseVerdict("worse", rise)
    return ReleaseVerdict("no worse" if rise and rise.high < MARGIN else "too early", rise)


def under_release(release: int, tallies: Iterable[Tally]) -> Counts:
    return Counts.total(tally.counts for tally in tallies if tally.release == release)


def _before_and_after(release: int, tallies: Sequence[Tally]) -> tuple[Rate, Rate]:
    earlier = [t.release for t in tallies if t.release < release and t.counts["first_tries"]]
    before = under_release(max(earlier), tallies) if earlier else Counts()
    return turned_away(before), turned_away(under_release(release, tallies))

"""Whether a release does worse in the field than those that it replaces."""

from collections.abc import Collection, Iterable, Sequence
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
    against: int | None = None  # a release that kiosks still serve, or None for the one before

    def __str__(self) -> str:
        other = {None: "the release before it", 0: "the starter"}.get(
            self.against, f"release {self.against}"
        )
        if self.rise is None:
            return f"has no first tries to compare with those of {other}"
        points = f"{100 * self.rise.value:+.1f} points"
        span = f"95% interval {100 * self.rise.low:+.1f} to {100 * self.rise.high:+.1f}"
        words = {
            "worse": f"turns more customers away than {other}",
            "no worse": f"looks no worse than {other}",
            "too early": "has had too few first tries to judge",
        }
        return f"{words[self.verdict]} ({points} at the first try; {span})"


def judge_release(
    release: int, kiosks: Collection[Sequence[Tally]], serving: Iterable[int] = ()
) -> ReleaseVerdict:
    """Compare a release, at each kiosk, with the last one that served customers there before it.

    That one may have been bad too, and have gone no further. So a release is also worse if it is
    worse than an older one that kiosks are still `serving`.
    """
    previous = _verdict(increase(_with_previous(release, tallies) for tallies in kiosks))
    others = (
        _verdict(increase(_before_and_after(older, release, tallies) for tallies in kiosks), older)
        for older in sorted({each for each in serving if each < release})
    )
    return next((each for each in (previous, *others) if each.verdict == "worse"), previous)


def under_release(release: int, tallies: Iterable[Tally]) -> Counts:
    return Counts.total(tally.counts for tally in tallies if tally.release == release)


def _verdict(rise: Estimate | None, against: int | None = None) -> ReleaseVerdict:
    if rise and rise.low > 0 and rise.value >= NOTABLE_RISE:
        return ReleaseVerdict("worse", rise, against)
    return ReleaseVerdict("no worse" if rise and rise.high < MARGIN else "too early", rise, against)


def _with_previous(release: int, tallies: Sequence[Tally]) -> tuple[Rate, Rate]:
    earlier = (t.release for t in tallies if t.release < release and t.counts["first_tries"])
    return _before_and_after(max(earlier, default=-1), release, tallies)


def _before_and_after(older: int, release: int, tallies: Sequence[Tally]) -> tuple[Rate, Rate]:
    return turned_away(under_release(older, tallies)), turned_away(under_release(release, tallies))

"""What head office concludes from field reports, and how it shows it."""

import re

import numpy as np
import pytest
from msgspec.structs import replace
from scipy.stats import binomtest

from tests.fleet.made_up_reports import NOW, day, history, report, stamp
from trainer.fleet.history import with_report
from trainer.fleet.overview import OrderOverview, fleet_overview
from trainer.fleet.page import render
from trainer.fleet.rates import Rate, increase, interval
from trainer.fleet.releases import judge_release


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def month(rng, release=1, **recent):
    """Thirty usual days under release 1, and then five that differ as given."""
    usual = [day(rng, ago, 1) for ago in range(35, 5, -1)]
    return usual + [day(rng, ago, release, **recent) for ago in range(5, 0, -1)]


def warnings(orders=(), **histories):
    return [(w.kind, w.subject) for w in fleet_overview(histories, orders, 1, NOW).warnings]


@pytest.mark.parametrize("rate", [Rate(0, 5), Rate(3, 40), Rate(40, 40), Rate(512, 9000)])
def test_an_interval_is_wilsons(rate):
    found, expected = interval(rate), binomtest(*rate).proportion_ci(method="wilson")
    assert (found.low, found.high) == pytest.approx(expected, abs=1e-4)


def test_the_interval_of_a_rise_holds_the_truth_19_times_in_20(rng):
    def covers():
        kiosks = zip((0.05, 0.1, 0.3), (900, 300, 100), (40, 200, 90), strict=True)
        rise = increase(
            (Rate(rng.binomial(n, share), n), Rate(rng.binomial(m, share + 0.04), m))
            for share, n, m in kiosks
        )
        return rise.low <= 0.04 <= rise.high

    assert 0.935 < np.mean([covers() for _ in range(3000)]) < 0.975


def test_a_release_is_not_blamed_for_going_first_to_a_hard_branch(rng):
    hard = [day(rng, 9, 1, away=0.3, tries=3000), day(rng, 1, 2, away=0.3, tries=3000)]
    easy = [day(rng, 9, 1, away=0.05, tries=30_000)]
    assert judge_release(2, [hard, easy]).verdict == "no worse"


def test_a_few_good_tries_prove_nothing(rng):
    tallies = [day(rng, 9, 1, away=0, tries=500), day(rng, 1, 2, away=0, tries=5)]
    assert judge_release(2, [tallies]).verdict == "too early"


def test_a_bad_release_is_not_excused_by_the_bad_one_before_it(rng):
    good = [day(rng, ago, 1, tries=200) for ago in range(20, 10, -1)]
    bad = [day(rng, ago, 2 + (ago <= 5), tries=2000, away=0.3) for ago in range(10, 0, -1)]
    assert judge_release(3, [good + bad]).verdict == "no worse"
    assert "more customers away than release 1" in str(judge_release(3, [good + bad], [1, 3]))
    assert warnings(canary=history(good + bad), rest=history(good)) == [("release", "Release 3")]


def test_forty_ordinary_kiosks_raise_no_warning(rng):
    assert warnings(**{f"k{n}": history(month(rng, release=1 + n % 2)) for n in range(40)}) == []


@pytest.mark.parametrize(
    ("recent", "warning"),
    [
        ({"release": 2, "away": 0.3}, ("release", "Release 2")),
        ({"away": 0.3}, ("pad", "north")),
        ({"void": 0.25}, ("pad", "north")),
        ({"pressure": 0.35}, ("pad", "north")),
    ],
)
def test_each_trouble_gets_its_own_warning(rng, recent, warning):
    assert warnings(north=history(month(rng, **recent)), south=history(month(rng))) == [warning]


def test_silence_ill_health_and_overdue_erasures_are_warned_of():
    orders = [
        OrderOverview("a", stamp(20), [], ["quiet"], []),
        OrderOverview("b", stamp(1), [], ["ill"], []),
    ]
    ill = history(problems=("the disk is full",))
    assert warnings(orders, new=None, quiet=history(days_ago=20), ill=ill) == [
        ("health", "ill"),
        ("contact", "new"),
        ("contact", "quiet"),
        ("erasure", "quiet"),
    ]


def test_a_late_or_repeated_report_is_neither_counted_twice_nor_an_alarm(rng):
    first = report([day(rng, 2, 1, tries=10)], sequence=100)
    second = report([day(rng, 2, 1, tries=25), day(rng, 1, 1)], sequence=200)
    held = with_report(None, second, stamp(1))
    assert with_report(with_report(held, first, stamp()), second, stamp()) == held
    assert warnings(north=held) == []


@pytest.mark.parametrize("sequence", [50, 5_000_000])
def test_a_log_that_lost_a_signed_entry_has_gone_backwards(sequence):
    held = history(sequence=100)
    after = report(sequence=sequence, lost_heads=held.heads)
    held = with_report(held, after, stamp(1))
    assert warnings(north=held) == [("audit", "north")]
    assert held.heads == (after.audit_head,)
    assert with_report(held, after, stamp()) == held


def test_what_a_kiosk_says_stays_text(rng):
    markup = "<img src=x>"
    tallies = [replace(tally, bundle_version=markup) for tally in month(rng)]
    kiosks = {"north": history(tallies, problems=(markup,), update_error=markup), "new": None}
    page = render(fleet_overview(kiosks, [], 1, NOW))
    assert markup not in page
    assert "is not healthy: &lt;img src=x&gt;" in page


def test_kiosks_with_one_warning_share_a_line_and_come_first():
    kiosks = {"fine": history(), "new-1": None, "new-2": None}
    words = " ".join(re.sub("<.*?>", "", render(fleet_overview(kiosks, [], 1, NOW))).split())
    assert "Each of new-1 and new-2 has never reported." in words
    assert words.index("new-2 unknown") < words.index("fine healthy")

"""What time it is at a kiosk that is offline, whether to believe that, and how much has passed.

A Pi with no battery clock loses every hour that it is off. So the time is believed only from when
somebody confirms it until the next boot, and it then runs on the time since boot, which nobody can
set. Whatever expires does so by `elapsed_s`, which a wrong or jumping clock cannot hurry.
"""

from msgspec import Struct
from msgspec.structs import replace

from edge.policy.lockout import Moment

DAY_S = 86_400
# The time spent switched off counts only up to a long weekend, since more may be a faulty clock.
LONGEST_BELIEVED_OFF_S = 4 * DAY_S
# A store may be restored or opened on a machine that was running long before it came there.
LONGEST_FIRST_UPTIME_S = DAY_S
SLACK_S = 5.0  # a battery clock keeps whole seconds, and drifts


class ClockReading(Struct, frozen=True):
    moment: Moment
    time: float  # since 1970
    trusted: bool
    elapsed_s: float  # has passed at the least, since the store was made


class Timeline(Struct, frozen=True):
    latest: ClockReading
    latest_trusted: ClockReading | None = None
    correction_s: float = 0.0  # to the system's clock, as a teller last gave it


def advance(
    timeline: Timeline, moment: Moment, system_time: float, *, synchronised: bool, rtc: bool
) -> Timeline:
    """Bring the timeline up to this moment. `rtc` says that a battery clock is fitted."""
    last = timeline.latest
    expected = last.time + moment.at_least_since(last.moment)
    if synchronised:
        return _with_reading(replace(timeline, correction_s=0.0), moment, system_time, trusted=True)
    if last.trusted and moment.boot == last.moment.boot:
        return _with_reading(timeline, moment, expected, trusted=True)
    time = system_time + timeline.correction_s
    trusted = rtc and last.trusted and time >= expected - SLACK_S
    return _with_reading(timeline, moment, time, trusted=trusted)


def confirm(timeline: Timeline, moment: Moment, system_time: float, true_time: float) -> Timeline:
    """Take somebody's word for the time, but not for how much has passed: they may mistype."""
    corrected = Timeline(timeline.latest, correction_s=true_time - system_time)
    return _with_reading(corrected, moment, true_time, trusted=True)


def _with_reading(timeline: Timeline, moment: Moment, time: float, *, trusted: bool) -> Timeline:
    last = timeline.latest
    ran_s = moment.at_least_since(last.moment)
    if moment.boot != last.moment.boot:
        ran_s = min(ran_s, LONGEST_FIRST_UPTIME_S)
    elapsed_s = last.elapsed_s + ran_s
    earlier = timeline.latest_trusted
    if trusted and earlier and earlier.moment.boot != moment.boot:
        off_s = (time - earlier.time) - (elapsed_s - earlier.elapsed_s)
        if 0 < off_s <= LONGEST_BELIEVED_OFF_S:
            elapsed_s += off_s
    reading = ClockReading(moment, time, trusted, elapsed_s)
    return Timeline(reading, reading if trusted else earlier, timeline.correction_s)

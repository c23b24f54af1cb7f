"""What an attempt adds to the day's tally."""

from edge.kiosk.judging import Judgement
from edge.kiosk.requests import Request
from edge.store.tallies import Counts, Event
from firmware_bridge import Signature


def attempt_counts(
    request: Request, probe: Signature, judged: Judgement, *, first_try: bool, locked_out: bool
) -> Counts:
    """Count a scored attempt. A replay says nothing of the release or the pad."""
    first_try = first_try and not judged.replay
    happened: dict[Event, bool] = {
        judged.decision: True,
        "first_tries": first_try,
        "first_try_accepts": first_try and judged.decision == "accept",
        "replays": judged.replay,
        "lockouts": locked_out,
    }
    events = [event for event in happened if happened[event]]
    if judged.replay:
        return Counts.of(events)
    return Counts.of(events, judged.score, probe if request.source == "tablet" else None)

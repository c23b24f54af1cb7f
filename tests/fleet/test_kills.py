"""SIGKILL during an update leaves a working kiosk, on the old bundle or the new."""

import os
import random
import shutil
import signal
import sys
import time
from collections import Counter
from itertools import count

import pytest

from edge.fleet.sources import Source
from edge.fleet.updating import roll_back, update
from tests.fleet.helpers import served

KILLS = 100


@pytest.fixture
def killed_update(tmp_path, office, state, bundles, monkeypatch):
    """Run an update, with a key rotation, in a child that `arm` prepares for its death."""
    office.rotate("release")
    office.publish(bundles["two"])
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))

    def run(arm):
        copy = shutil.copytree(state, tmp_path / "copy")
        started = time.monotonic()
        if (child := os.fork()) == 0:
            try:
                arm()
                update(copy, Source(office.repo))
                os._exit(0)
            finally:
                os._exit(1)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        took = time.monotonic() - started
        assert status in (0, -signal.SIGKILL)
        survivor = served(copy)
        assert survivor in ("one", "two")

        update(copy, Source(office.repo))
        assert served(copy) == "two"
        roll_back(copy)
        assert served(copy) == "one"
        shutil.rmtree(copy)
        return (survivor if status else None), took

    return run


def die(*_):
    os.kill(os.getpid(), signal.SIGKILL)


@pytest.mark.system  # Too slow for `make test`.
def test_kills_at_random_moments(killed_update):
    rng, kills = random.Random(0), 0
    _, span = killed_update(lambda: None)

    def arm():
        signal.signal(signal.SIGALRM, die)
        signal.setitimer(signal.ITIMER_REAL, moment)

    while kills < KILLS:
        moment = rng.uniform(1e-6, span)
        survivor, took = killed_update(arm)
        kills += survivor is not None
        span = span if survivor else took


def test_a_kill_before_and_after_each_write_reaches_the_disk(killed_update):
    """Chance seldom hits the instant of the switch, so here every such instant gets its turn."""
    survivors = Counter()

    def arm():
        steps = count()

        def watch(_frame, event, function):
            if event in ("c_call", "c_return") and function is os.replace and next(steps) == fatal:
                die()

        sys.setprofile(watch)

    for fatal in count():  # noqa: B007  `watch` reads it
        survivor, _ = killed_update(arm)
        if survivor is None:
            break
        survivors[survivor] += 1
    assert survivors["one"] > 1
    assert survivors["two"] == 1

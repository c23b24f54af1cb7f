"""Cut the machine's power as it enrols, verifies, erases and updates, and see what is left."""

import json
import random
import select
import shlex
import time
from collections import Counter
from dataclasses import dataclass, field

from benchmarks.appliance.machine import WITHOUT_SCREEN, Machine
from benchmarks.appliance.supplies import GENUINE, REFERENCES, Supplies

KINDS = ("enrolment", "verification", "erasure", "update")
# The other cuts come at once after an answer, which is when an unsaved one would be lost.
SHARE_IN_MID_STEP = 0.7


@dataclass
class Promises:
    """What the kiosk has acknowledged, as noted outside the machine."""

    enrolled: set[str] = field(default_factory=set)
    erased: set[str] = field(default_factory=set)
    receipts: dict[tuple[str, str], str] = field(default_factory=dict)
    sequence: int = 0
    release: int = 0

    def note(self, step: list, outcome: dict | None) -> None:
        kind, subject, *names = step
        if kind == "update":
            self.release = int(subject.removeprefix("release-"))
        elif kind == "erasure":
            self.erased.add(subject)
        else:
            self.enrolled.add(subject)
            self.receipts[subject, f"{subject}-{names[0][-1]}"] = outcome["receipt"]
            self.sequence = outcome["sequence"]

    def check(self, machine: Machine) -> set[str]:
        """Fail unless all are kept. Returns the customers that the kiosk has."""
        due = {key: receipt for key, receipt in self.receipts.items() if key[0] in self.enrolled}
        found = machine.guest("survey", list(due))
        health, customers = found["health"], set(found["customers"])
        assert not [each for each in health["problems"] if "tablet" not in each], health
        assert self.enrolled <= customers, f"lost: {self.enrolled - customers}"
        assert not self.erased & customers, f"back after erasure: {self.erased & customers}"
        assert set(due.values()) <= set(found["receipts"]), "a receipt is not in the log"
        assert found["audit"]["sequence"] >= self.sequence, "the audit log has gone back"
        assert (health["release"] or 0) >= self.release, "an update was lost"
        return customers


def cut_power_often(machine: Machine, supplies: Supplies, cuts: int) -> None:
    """Begin and end with the machine off."""
    chance, promises = random.Random(0), Promises()
    seconds: dict[str, float] = {}
    acknowledged, interrupted = Counter(), Counter()
    for number in range(cuts):
        kind = KINDS[number % len(KINDS)]
        steps = _steps(kind, f"cut-{number}", supplies)
        _start(machine)
        promises.check(machine)
        work = shlex.quote(json.dumps(["work", steps]))
        machine.sh(f"python3 -B /run/trial/guest.py {work} >/dev/null 2>&1 &")
        for step in steps:
            if step[0] == "erasure":
                promises.enrolled.discard(step[1])  # From now on either state is right.
            _hear(machine, "began")
            began = time.monotonic()
            if step is steps[-1] and kind in seconds and chance.random() < SHARE_IN_MID_STEP:
                pause_s = chance.uniform(0, seconds[kind])
                if not select.select([machine.progress], [], [], pause_s)[0]:
                    interrupted[kind] += 1
                    break
            promises.note(step, _hear(machine, "acknowledged"))
            seconds[step[0]] = time.monotonic() - began
            acknowledged[step[0]] += 1
        machine.cut_power()
        print(f"cut {number + 1} of {cuts}: {kind}", flush=True)

    _start(machine)
    survivors = sorted(name for name in promises.check(machine) if name.startswith("cut-"))
    decisions = Counter(machine.guest("verify_each", survivors, GENUINE[-1]))
    assert set(decisions) <= {"accept", "refer"}, decisions
    assert machine.sh("cat /sys/fs/ext4/vda/errors_count") == "0"
    machine.cut_power()
    print(f"ok: {cuts} power cuts lost nothing of {dict(acknowledged)} acknowledged")
    print(f"    cut in mid-step: {dict(interrupted)}; the rest just after the answer")
    print(f"    a genuine signature for each surviving customer: {dict(decisions)}")


def _steps(kind: str, customer: str, supplies: Supplies) -> list[list]:
    """The step that is to be cut, after those that it needs."""
    if kind == "update":
        return [["update", supplies.publish()]]
    steps = [
        ["enrolment", customer, REFERENCES],
        ["verification", customer, GENUINE[:1]],
        ["erasure", customer],
    ]
    return steps[: KINDS.index(kind) + 1]


def _start(machine: Machine) -> None:
    machine.power_on("key", kernel_options=WITHOUT_SCREEN)
    machine.wait_for_daemon()


def _hear(machine: Machine, expected: str):
    news, detail = json.loads(machine.progress.readline())
    assert news == expected, (news, detail)
    return detail

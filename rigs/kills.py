"""Kill a kiosk at random moments, and check that its store holds what it acknowledged.

A signal with no handler ends the process at once. That shows that each operation is atomic; it does
not cut the disk's power.
"""

import itertools
import os
import random
import shutil
import signal
import time
import traceback
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from edge import read_signature
from edge.fleet.local_member import open_kiosk
from edge.fleet.sources import Source
from edge.fleet.transfer import export_pack, import_pack
from edge.fleet.updating import trust, update
from edge.kiosk.kiosk import Kiosk
from edge.kiosk.restore import restore
from edge.policy.names import customer_digest
from edge.store import store_format_1
from edge.store.backup import back_up
from edge.store.store import RECORDS_AT_ONCE, Store
from rigs.customers import populate
from rigs.first_release import FACTS, MADE
from rigs.kiosks import always, later, references, request, store_bytes
from trainer.fleet.keys import Keys
from trainer.fleet.office import HeadOffice

CUSTOMERS = 2 * RECORDS_AT_ONCE + 1  # so that an import or a restore takes several transactions
ERASED = "7"

Act = Callable[[], object]


class Scene:
    """A state folder to copy for each kill, an act on the copy, and what must hold afterwards."""

    def __init__(self, folder: Path) -> None:
        self.original, self.state = folder / "original", folder / "state"
        folder.mkdir(parents=True)
        self.set_up(folder)

    def set_up(self, folder: Path) -> None:
        raise NotImplementedError

    def get_ready(self) -> Act:
        """Runs in the child, before the timer that kills it starts."""
        raise NotImplementedError

    def check(self, finished: bool) -> None:
        raise NotImplementedError


class OneCustomer(Scene):
    """Ada has an update, a failure and an open referral. The act is all there or not at all."""

    event: str

    def set_up(self, folder: Path) -> None:
        always(self.original, "confident")
        with Kiosk(self.original, create=True) as kiosk:
            kiosk.enroll(request(), references())
            kiosk.verify(request(), later(0))
            always(self.original, "refer")
            kiosk.verify(request(), later(1))
            always(self.original, "confident")
            kiosk.keep_house()
            self.before, self.head = self.facts(kiosk), kiosk.store.audit.head()
            self.key = kiosk.store.database.value("SELECT sealed FROM keys")

    def get_ready(self) -> Act:
        kiosk = Kiosk(self.state)
        kiosk.verifier.get()
        return lambda: self.act(kiosk)

    def check(self, finished: bool) -> None:
        with Kiosk(self.state) as kiosk:
            kiosk.store.database.check_structure()
            kiosk.store.audit.check()
            logged = [e.event for e in kiosk.store.audit.entries(start=self.head.sequence + 1)]
            assert logged[-1:] == [self.event] or not (logged or finished)
            assert self.facts(kiosk) == (self.after() if logged else self.before)
        assert (self.key in store_bytes(self.state)) != ("erased" in logged)

    def facts(self, kiosk: Kiosk) -> dict[str, int] | None:
        if not (record := kiosk.store.customers.get("ada")):
            return None
        (enrolment,) = record.enrolments
        return {
            "references": len(enrolment.references),
            "updates": len(enrolment.updates),
            "accepted": sum(spent.kind == "accepted" for spent in record.spent),
            "failures": kiosk.lockout("ada").failures,
            "referrals": len(kiosk.referrals.numbers()),
        }


class Enrolment(OneCustomer):
    event = "re-enrolled"

    def act(self, kiosk: Kiosk) -> None:
        kiosk.enroll(request(), references()[:4], replacing=True)

    def after(self) -> dict[str, int]:
        return {"references": 4, "updates": 0, "accepted": 1, "failures": 0, "referrals": 0}


class Verification(OneCustomer):
    event = "verified"

    def act(self, kiosk: Kiosk) -> None:
        kiosk.verify(request(), later(2))

    def after(self) -> dict[str, int]:
        return {"references": 5, "updates": 2, "accepted": 2, "failures": 0, "referrals": 1}


class Erasure(OneCustomer):
    event = "erased"

    def act(self, kiosk: Kiosk) -> None:
        kiosk.erase("ada", actor="rig")

    def after(self) -> None:
        return None


class ManyCustomers(Scene):
    """North has made a backup and a pack, and has erased one customer between them."""

    def set_up(self, folder: Path) -> None:
        north, self.pack, self.backup = folder / "north", folder / "pack", folder / "backup"
        office = HeadOffice(folder / "repo", Keys(folder / "keys"))
        office.init()
        for state in (north, south := folder / "south"):
            with Store.open(state, create=True) as store:
                office.add_member(state.name, store.identity.public_line())
        for state in (north, south):
            trust(state, office.repo / "root.json")
            update(state, Source(office.repo))
        with Kiosk(north) as kiosk:
            back_up(kiosk.store, folder / "empty-backup", actor="rig")
            populate(kiosk.store, CUSTOMERS, [references()[:3]])
            back_up(kiosk.store, self.backup, actor="rig")
            kiosk.erase(ERASED, actor="rig")
            self.records = self.records_in(kiosk.store)
        with open_kiosk(north) as member:
            export_pack(member, self.pack, actor="rig")

    def records_in(self, store: Store) -> dict[bytes, object]:
        everybody = [changed.stored for changed in store.customers.changed_since()]
        assert not any(stored.damage for stored in everybody)
        return {stored.record.digest: stored.record for stored in everybody}

    def check(self, finished: bool) -> None:
        if Store.exists(self.state):
            with Store.open(self.state) as store:
                assert self.records_in(store).items() <= self.records.items()
        if not finished:
            self.get_ready()()
        with Store.open(self.state) as store:
            store.database.check_structure()
            store.audit.check()
            assert self.records_in(store) == self.records
            assert not store.customers.read(customer_digest(ERASED)).enrolled
        assert not [*self.state.glob("scratch/*"), *self.state.glob(".kiosk.db*")]


class Import(ManyCustomers):
    def set_up(self, folder: Path) -> None:
        super().set_up(folder)
        self.original = folder / "south"

    def get_ready(self) -> Act:
        def act() -> None:
            with open_kiosk(self.state) as member:
                import_pack(member, self.pack, actor="rig")

        return act


class WholeRestore(ManyCustomers):
    def set_up(self, folder: Path) -> None:
        super().set_up(folder)
        self.original = folder / "north"
        (self.original / "kiosk.db").unlink()

    def get_ready(self) -> Act:
        return lambda: restore(self.state, self.backup, actor="rig")

    def check(self, finished: bool) -> None:
        super().check(finished)
        with Store.open(self.state) as store:
            assert store.recovery.behind


class RestoreOverAStore(WholeRestore):
    def set_up(self, folder: Path) -> None:
        super().set_up(folder)
        restore(self.original, folder / "empty-backup", actor="rig")


class Migration(Scene):
    def set_up(self, folder: Path) -> None:
        self.original = MADE / "north"

    def get_ready(self) -> Act:
        store_format_1.BATCH = 1  # in the child alone: a transaction for each customer
        return lambda: Store.open(self.state)

    def check(self, finished: bool) -> None:
        with Kiosk(self.state) as kiosk:
            store = kiosk.store
            store.database.check_structure()
            assert store.audit.check().hash == FACTS["audit_head"]["hash"]
            assert (sorted(store.customers.ids()), store.recovery.behind) == (
                ["ada", "bob", "cy"],
                False,
            )
            assert kiosk.referrals.numbers() == [FACTS["referral"]]
            assert store.customers.read(customer_digest("eve")).record.erasures
            outcome = kiosk.verify(request(), read_signature(MADE / "ink/ada-5.csv"))
            assert abs(outcome.score - FACTS["ada_score"]) < 1e-3


SCENES = {
    "enrolment": Enrolment,
    "verification": Verification,
    "erasure": Erasure,
    "import": Import,
    "whole restore": WholeRestore,
    "restore over a store": RestoreOverAStore,
    "migration": Migration,
}


def run(folder: Path, kills: int) -> Counter:
    """Share the kills among the scenes, and return how many fell in each."""
    rng, hits = random.Random(0), Counter()
    later(2)  # made once, before the children need it
    shares = Counter(itertools.islice(itertools.cycle(SCENES), kills))
    for name, share in shares.items():
        scene = SCENES[name](folder / name)
        span_s = _play(scene, None)
        while hits[name] < share:
            took_s = _play(scene, rng.uniform(1e-6, span_s))
            hits[name] += took_s is None
            span_s = took_s or span_s
    return hits


def _play(scene: Scene, kill_after_s: float | None) -> float | None:
    """Return how long the act took, or None if it was killed first."""
    shutil.rmtree(scene.state, ignore_errors=True)
    shutil.copytree(scene.original, scene.state)
    ours, theirs = os.pipe()
    if (child := os.fork()) == 0:
        try:
            act = scene.get_ready()
            began = time.perf_counter()
            signal.signal(signal.SIGALRM, signal.SIG_DFL)  # which ends the process there and then
            signal.setitimer(signal.ITIMER_REAL, kill_after_s or 0)
            act()
            signal.setitimer(signal.ITIMER_REAL, 0)
            os.write(theirs, str(time.perf_counter() - began).encode())
            os._exit(0)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(1)
    os.close(theirs)
    with os.fdopen(ours) as pipe:
        acknowledged = pipe.read()
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) in (0, -signal.SIGALRM)
    scene.check(finished=bool(acknowledged))
    return float(acknowledged) if acknowledged else None

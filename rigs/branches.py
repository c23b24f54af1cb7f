"""Real kiosks taken through random acts, lost packs and restores, and checked against a model."""

import random
import shutil
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import count
from pathlib import Path

from edge import Verifier
from edge.errors import Conflict, NotFound
from edge.fleet.local_member import LocalMember
from edge.fleet.sources import Source
from edge.fleet.transfer import export_pack, import_pack
from edge.fleet.updating import trust, update
from edge.kiosk.kiosk import Kiosk, Request
from edge.kiosk.restore import recover_key, restore
from edge.policy import acts
from edge.policy.enrolment import EnrolmentRefused, check_references
from edge.policy.ink import Ink
from edge.policy.names import customer_digest
from edge.policy.records import SPENT_KEPT, Enrolment, Record
from edge.policy.replay import Trace, is_replay
from edge.store.backup import back_up
from edge.store.roster import read_roster
from edge.store.store import Store
from edge.verifier import MAX_REFERENCES
from firmware_bridge import Signature
from rigs.bundles import write_copy
from rigs.hearsay import Event, Knowledge
from rigs.kiosks import THRESHOLDS, signer
from trainer.fleet.customers import write_pack
from trainer.fleet.keys import Keys
from trainer.fleet.office import HeadOffice

NAMES = ("north", "south", "east")
CUSTOMERS = ("ada", "bob")
REFERENCES = 3
ACTOR = "rig"
STEPS = {  # and how often each is drawn
    "enrol": 10,
    "verify": 20,
    "replay": 4,
    "settle": 8,
    "erase": 7,
    "order": 1,
    "undo": 5,
    "choose": 8,
    "export": 12,
    "deliver": 20,
    "back_up": 3,
    "restore_over": 2,
    "lose_database": 1,
    "lose_card": 1,
    "vouch": 2,
}


@cache
def _takes() -> list[Signature]:
    """Signatures of one hand, none of which the replay check takes for another."""
    takes: list[Signature] = []
    traces: list[Trace] = []
    for take in range(90):
        if not is_replay(ink := signer().sign(sitting=take // 3, take=take), traces):
            takes.append(ink)
            traces.append(Trace.of(ink))
    return takes


@cache
def _packed(take: int) -> Ink:
    return Ink.of(_takes()[take])


@cache
def _enrolments() -> list[tuple[int, ...]]:
    verifier, good = Verifier.load(), []
    for first in range(0, 30, REFERENCES):
        with suppress(EnrolmentRefused):
            check_references(verifier, _takes()[first : first + REFERENCES])
            good.append(tuple(range(first, first + REFERENCES)))
    return good


@dataclass
class Branch:
    name: str
    kiosk: Kiosk
    knows: Knowledge
    behind_since: int | None = None

    @property
    def member(self) -> LocalMember:
        store = self.kiosk.store
        return LocalMember(store, store.identity.signing_key, read_roster(store.state))


@dataclass(frozen=True)
class Pack:
    path: Path
    sender: str
    knows: Knowledge
    made: int
    complete: bool


class Bank:
    """Its bundle accepts any usable ink, so the records alone decide each outcome."""

    def __init__(self, folder: Path, seed: int) -> None:
        self.folder, self.rng, self.tally = folder, random.Random(seed), Counter()
        self.office = HeadOffice(folder / "repo", Keys(folder / "keys"))
        self.office.init()
        self.office.publish(write_copy(folder / "bundle", thresholds=THRESHOLDS["confident"]))
        for name in NAMES:
            with Store.open(folder / name, create=True) as store:
                self.office.add_member(name, store.identity.public_line())
        for name in NAMES:
            trust(folder / name, self.office.repo / "root.json")
            update(folder / name, Source(self.office.repo))
        self.branches = [Branch(name, Kiosk(folder / name), Knowledge()) for name in NAMES]
        self.packs: list[Pack] = []
        self.backups: dict[str, list[tuple[Path, Knowledge]]] = {name: [] for name in NAMES}
        self.events: dict[str, Event] = {}
        self.ticks = count()
        self.unsigned = {name: list(range(30, len(_takes()))) for name in CUSTOMERS}

    def run(self, steps: int) -> Counter:
        try:
            for step in self.rng.choices(list(STEPS), list(STEPS.values()), k=steps):
                branch = self.rng.choice(self.branches)
                getattr(self, step)(branch, self.rng.choice(CUSTOMERS))
                self.check(branch)
            self.let_all_hear_everything()
        finally:
            for branch in self.branches:
                branch.kiosk.store.database.close()
        return self.tally

    def check(self, branch: Branch) -> None:
        knows, store = branch.knows, branch.kiosk.store
        assert store.recovery.behind == (branch.behind_since is not None)
        for customer in CUSTOMERS:
            record = store.customers.get(customer) or Record(b"")
            wanted = {tuple(map(_packed, takes)) for takes in knows.inks(customer)}
            assert {each.references for each in record.enrolments} == wanted
            assert {self.events[e.id] for e in record.enrolments} == {*knows.enrolments(customer)}
            assert record.in_conflict == knows.in_conflict(customer)
            held = {u.ink for each in record.enrolments for u in each.updates}
            joined = {_packed(t) for e in knows.enrolments(customer) for t in knows.updates(e)}
            assert held == joined or (held < joined and len(held) >= MAX_REFERENCES - REFERENCES)
        assert store.customers.count() == sum(bool(knows.inks(each)) for each in CUSTOMERS)
        assert store.customers.count("conflict") == sum(map(knows.in_conflict, CUSTOMERS))

    def enrol(self, branch: Branch, customer: str) -> None:
        takes = self.rng.choice(_enrolments())
        references = [_takes()[take] for take in takes]
        branch.kiosk.enroll(Request(customer, ACTOR, "file"), references, replacing=True)
        self._enrolled(branch, customer, takes)
        self.tally["enrolments"] += 1

    def verify(self, branch: Branch, customer: str) -> None:
        if not self.unsigned[customer]:
            return
        knows, take = branch.knows, self.unsigned[customer][-1]
        decision = self._attempt(branch, customer, take)
        if not knows.inks(customer):
            assert decision is None
            return
        self.unsigned[customer].pop()
        doubtful = knows.in_conflict(customer) or branch.behind_since is not None
        assert decision == ("refer" if doubtful else "accept")
        if decision == "accept":
            self._accepted(branch, customer, take)

    def replay(self, branch: Branch, customer: str) -> None:
        spent = sorted(branch.knows.spent(customer))
        if branch.knows.inks(customer) and 0 < len(spent) <= SPENT_KEPT["accepted"]:
            assert self._attempt(branch, customer, self.rng.choice(spent)) == "reject"

    def settle(self, branch: Branch, customer: str) -> None:
        for referral in branch.kiosk.referrals.pending()[:1]:
            customer = referral.customer
            try:
                branch.kiosk.settle(referral.number, genuine=True, actor=ACTOR)
            except Conflict:
                assert branch.knows.in_conflict(customer)
                return
            assert not branch.knows.in_conflict(customer)
            take = next(t for t in range(len(_takes())) if _packed(t) == referral.ink)
            self._accepted(branch, customer, take)
            self.tally["rulings"] += 1

    def erase(self, branch: Branch, customer: str) -> None:
        if branch.knows.inks(customer):
            branch.kiosk.erase(customer, actor=ACTOR)
            _, branch.knows = branch.knows.doing("erase", customer)
            self.tally["erasures"] += 1

    def order(self, _: Branch, customer: str) -> None:
        """Head office knows nothing but the ID."""
        record = acts.order_erasure(Record(customer_digest(customer)), acts.Origin("office", 0))
        write_pack(self.office, path := self._new_file(), [record])
        _, knows = Knowledge().doing("order", customer)
        self.packs.append(Pack(path, "head-office", knows, next(self.ticks), complete=False))
        self.tally["orders"] += 1

    def undo(self, branch: Branch, customer: str) -> None:
        if branch.knows.inks(customer):
            branch.kiosk.undo_updates(customer, actor=ACTOR)
            _, branch.knows = branch.knows.doing("undo", customer)

    def choose(self, branch: Branch, customer: str) -> None:
        if not branch.knows.in_conflict(customer):
            return
        chosen = self.rng.choice(branch.kiosk.record(customer).candidates)
        branch.kiosk.choose(customer, chosen.id, actor=ACTOR)
        old = self.events[chosen.id]
        carried = branch.knows.updates(old) & self._takes_in(chosen)
        new = self._enrolled(branch, customer, old.ink)
        for take in carried:
            _, branch.knows = branch.knows.doing("update", customer, take, new)
        self.tally["choices"] += 1

    def export(self, branch: Branch, _: str) -> None:
        export_pack(branch.member, path := self._new_file(), actor=ACTOR)
        complete = branch.behind_since is None
        self.packs.append(Pack(path, branch.name, branch.knows, next(self.ticks), complete))

    def deliver(self, branch: Branch, _: str) -> None:
        """Mostly a recent pack, but any may come late, twice or never."""
        if packs := [pack for pack in self.packs if pack.sender != branch.name]:
            self._import(branch, self.rng.choice(packs[-3:] if self.rng.random() < 0.7 else packs))

    def back_up(self, branch: Branch, _: str) -> None:
        back_up(branch.kiosk.store, path := self._new_file(), actor=ACTOR)
        self.backups[branch.name].append((path, branch.knows))

    def restore_over(self, branch: Branch, _: str) -> None:
        if backups := self.backups[branch.name]:
            path, knows = self.rng.choice(backups)
            self._learn(branch, knows, restore(branch.kiosk.state, path, actor=ACTOR).named)
            self.tally["restores over a store"] += 1

    def lose_database(self, branch: Branch, _: str) -> None:
        if self.backups[branch.name]:
            branch.kiosk.store.database.close()
            (branch.kiosk.state / "kiosk.db").unlink()
            self._restore_whole(branch, branch.knows.kept_on_the_card())

    def lose_card(self, branch: Branch, _: str) -> None:
        if self.backups[branch.name]:
            branch.kiosk.store.database.close()
            shutil.rmtree(branch.kiosk.state)
            recover_key(branch.kiosk.state, branch.kiosk.store.key, actor=ACTOR)
            self._restore_whole(branch, Knowledge())

    def vouch(self, branch: Branch, _: str) -> None:
        if branch.behind_since is not None:
            branch.kiosk.store.recovery.catch_up(actor=ACTOR)
            branch.behind_since = None

    def let_all_hear_everything(self) -> None:
        first, *others = self.branches
        for sender, receivers in (*((other, [first]) for other in others), (first, others)):
            self.export(sender, "")
            for receiver in receivers:
                self._import(receiver, self.packs[-1])
                self.check(receiver)
        for digest in map(customer_digest, CUSTOMERS):
            records = {b.kiosk.store.customers.read(digest).record for b in self.branches}
            assert len(records) == 1
        for branch in self.branches:
            branch.kiosk.store.audit.check()

    def _attempt(self, branch: Branch, customer: str, take: int) -> str | None:
        try:
            if branch.kiosk.wait_s(customer):
                branch.kiosk.unlock(customer, actor=ACTOR)
            outcome = branch.kiosk.verify(Request(customer, ACTOR, "file"), _takes()[take])
        except NotFound:
            return None
        self.tally[outcome.decision] += 1
        return outcome.decision

    def _accepted(self, branch: Branch, customer: str, take: int) -> None:
        (enrolment,) = branch.kiosk.record(customer).candidates
        under = self.events[enrolment.id]
        for kind in ("accept", "update"):
            _, branch.knows = branch.knows.doing(kind, customer, take, under)

    def _enrolled(self, branch: Branch, customer: str, takes: object) -> Event:
        """Tell the model, and note the kiosk's ID for the act, to find the event by later."""
        event, branch.knows = branch.knows.doing("enrol", customer, takes)
        (enrolment,) = branch.kiosk.record(customer).enrolments
        self.events[enrolment.id] = event
        return event

    def _takes_in(self, enrolment: Enrolment) -> set[int]:
        inks = {update.ink for update in enrolment.updates}
        return {take for take in range(len(_takes())) if _packed(take) in inks}

    def _import(self, branch: Branch, pack: Pack) -> None:
        self._learn(branch, pack.knows, import_pack(branch.member, pack.path, actor=ACTOR).named)
        if branch.behind_since is not None and pack.complete and pack.made > branch.behind_since:
            branch.behind_since = None
        self.tally["imports"] += 1

    def _learn(self, branch: Branch, news: Knowledge, named: dict[str, list[str]]) -> None:
        before, after = branch.knows, branch.knows | news
        for customer in CUSTOMERS:
            lost = set(before.enrolments(customer)) - set(after.enrolments(customer))
            new_conflict = after.in_conflict(customer) and not before.in_conflict(customer)
            if lost or new_conflict:
                assert any(customer in names for names in named.values())
            self.tally["conflicts"] += new_conflict
        branch.knows = after

    def _restore_whole(self, branch: Branch, card_knows: Knowledge) -> None:
        path, knows = self.rng.choice(self.backups[branch.name])
        restore(branch.kiosk.state, path, actor=ACTOR)
        branch.kiosk = Kiosk(branch.kiosk.state)
        branch.knows, branch.behind_since = knows | card_knows, next(self.ticks)
        self.tally["whole restores"] += 1

    def _new_file(self) -> Path:
        return self.folder / f"file-{next(self.ticks)}"

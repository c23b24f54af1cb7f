"""A kiosk as the tests of packs and sticks drive it."""

import shutil
from functools import cache

from edge.kiosk.kiosk import Kiosk, Request
from edge.policy import acts
from edge.policy.ink import Ink
from edge.policy.names import customer_digest
from edge.store.store import Store
from firmware_bridge.synthetic import SyntheticWriter


@cache
def signatures(seed):
    return [SyntheticWriter(seed).sign(take=take) for take in range(3)]


def references(seed):
    return tuple(map(Ink.of, signatures(seed)))


class Branch:
    def __init__(self, state, cli):
        self.state, self.name, self._cli = state, state.name, cli
        self.identity = self.run("identity").out.strip()

    def run(self, *words):
        return self._cli(*words, "--state", self.state)

    def enroll(self, customer_id, seed):
        with Store.open(self.state) as store:
            held = store.customers.read(customer_digest(customer_id)).record
            enrolment = acts.new_enrolment(customer_id, signatures(seed), "file", store.origin())
            store.merge(acts.enrol(held, enrolment), actor="test")
            store.audit.append("enrolled", actor="test", customer=customer_id)

    def erase(self, customer_id):
        assert self.run("erase", customer_id).status == 0

    def references(self, customer_id):
        return {enrolment.references for enrolment in self.get(customer_id).enrolments}

    def get(self, customer_id):
        with Store.open(self.state) as store:
            return store.customers.get(customer_id)

    def key(self):
        with Store.open(self.state) as store:
            return store.identity.signing_key

    def everything(self):
        """Every row of the store, but for the time at which a pack last came."""
        with Store.open(self.state) as store:
            rows = store.database._connection().iterdump()
            return [row for row in rows if "last news of the fleet" not in row]

    def export(self, *words):
        path = self.state.parent / f"{len(list(self.state.parent.glob('*.pack')))}.pack"
        ran = self.run("export", path, *words)
        assert ran.status == 0, ran.err
        return path

    def take(self, pack):
        ran = self.run("import", pack, "--json")
        assert ran.status == 0, ran.err
        untold = ("sender", "named")
        return {name: value for name, value in ran.facts.items() if value and name not in untold}

    def records(self):
        with Store.open(self.state) as store:
            return records_in(store)

    def verify(self, customer_id, seed, take):
        with Kiosk(self.state) as kiosk:
            return kiosk.verify(
                Request(customer_id, "test", "file"), SyntheticWriter(seed).sign(take=take)
            )

    def send(self, other):
        """Write a pack of changes for another kiosk."""
        return self.export("--changes", "--to", other.name)

    def status(self):
        return self.run("status", "--json").facts

    def lose_card(self, backup):
        """Start again on an empty card, with only the key and a backup."""
        key = (self.state / "store.key").read_bytes()
        shutil.rmtree(self.state)
        self.state.mkdir()
        (self.state / "store.key").write_bytes(key)
        ran = self.run("restore", backup)
        assert ran.status == 0, ran.err


def records_in(store):
    changes = store.customers.changed_since()
    return {each.stored.record.digest: each.stored.record for each in changes}


def put_back(copy, folder):
    """Replace a folder by an earlier copy of all of it, as from a disk image."""
    shutil.rmtree(folder)
    shutil.copytree(copy, folder)

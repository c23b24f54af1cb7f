"""A day's changes between a kiosk and head office, as whole commands, at banks of several sizes.

    python -m benchmarks.fleet
    python -m benchmarks.fleet --customers 2000 200000    # needs 6 GB of disk

The ink is SVC2004 Task 2's where the corpora are at hand, and otherwise synthetic. The two stores
are filled directly and marked as acknowledged, since a large first exchange takes long. That one is
timed apart, on the first size. Linux only.
"""

import argparse
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from benchmarks.peers import CORPORA
from edge.fleet.sources import Source
from edge.fleet.updating import trust, update
from edge.policy import acknowledgements, acts
from edge.policy.acknowledgements import Peer
from edge.policy.ink import Ink
from edge.policy.names import customer_digest
from edge.policy.records import Record
from edge.policy.replay import Trace
from edge.store.folder import DATABASE_FILE
from edge.store.identities import identity_line
from edge.store.keys import KEY_FILE
from edge.store.roster import HEAD_OFFICE
from edge.store.store import Store
from firmware_bridge.synthetic import SyntheticWriter
from rigs.customers import populate
from trainer.corpus import open_corpus
from trainer.fleet.keys import Keys
from trainer.fleet.office import HeadOffice

PROGRAMS = Path(sys.executable).parent
TASK_2 = CORPORA / "svc2004/Task2"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--customers", type=int, nargs="+", default=[2000, 20_000])
    parser.add_argument("--members", type=int, default=40, help="the roster's size")
    parser.add_argument("--changes", type=int, default=1000, help="in a day")
    args = parser.parse_args()
    if TASK_2.exists():
        writers = [list(writer.genuine)[:6] for writer in open_corpus(TASK_2)]
    else:
        writers = [
            [SyntheticWriter(seed).sign(take=take) for take in range(6)] for seed in range(40)
        ]
    sizes = [sum(len(Ink.of(each).packed) for each in takes[:5]) / 1000 for takes in writers]
    print(f"{'SVC2004 Task 2' if TASK_2.exists() else 'Synthetic ink'}: five references take")
    print(f"{sum(sizes) / len(sizes):.1f} kB on average, and at most {max(sizes):.1f} kB")
    print(f"{args.members} members; {args.changes} changes a day; load {os.getloadavg()[0]:.1f}\n")
    print("| Customers | Job | Pack, MB | Seconds | CPU seconds | Peak MB |\n" + "|---" * 6 + "|")
    for customers in args.customers:
        with tempfile.TemporaryDirectory() as scratch:
            bank = Bank(Path(scratch), customers, args.members, writers)
            if customers == args.customers[0]:
                bank.time_first_exchange()
            else:
                bank.fill_head_office()
            for day in (bank.verify, bank.enrol):
                bank.time_day(day, args.changes)


class Bank:
    """Head office, one real kiosk, and a stick with a mailbox for every member."""

    def __init__(self, folder, customers, members, writers):
        self.folder, self.customers, self.writers = folder, customers, writers
        self.state, keys = folder / "north", Keys(folder / "keys")
        office = HeadOffice(folder / "repo", keys)
        office.init()
        self.key, self.rng = keys.store_key(create=False), random.Random(0)
        with Store.open(self.state, create=True, key=self.key) as store:
            (self.state / KEY_FILE).write_text(self.key.code)
            populate(store, customers, [takes[:5] for takes in writers])
            office.add_member("north", store.identity.public_line())
        for number in range(members - 2):
            line = identity_line(Ed25519PrivateKey.generate().public_key())
            contents = office.add_member(f"branch-{number}", line)
        self.kiosks = contents.roster.kiosks
        trust(self.state, office.repo / "root.json")
        update(self.state, Source(office.repo))
        self.sync = ["penproof-train", "sync", office.repo, "--keys", keys.folder]
        names = [kiosk.name for kiosk in self.kiosks]
        self.stick = folder / "stick"
        self.stick.mkdir()
        self._run([*self.sync, "--stick", self.stick, "--for", *names])

    def time_first_exchange(self):
        self._time("first `exchange`, with backup", self._kiosk("exchange", self.stick))
        self._time("first `sync`", [*self.sync, "--pack", self._outbox()], self._outbox())
        for left in self._outbox().parent.iterdir():
            if left.name != "ticket":
                left.unlink()

    def fill_head_office(self):
        """The two stores share one key here, so a copy of the kiosk's will do."""
        shutil.copyfile(self.state / DATABASE_FILE, self.folder / "keys/office" / DATABASE_FILE)

    def acknowledge_all(self):
        with Store.open(self.state) as kiosk, self._office() as office:
            for member in self.kiosks:
                ours, theirs = office.peers.get(member.peer_name), Peer()
                if member.name == "north":
                    theirs = kiosk.peers.get(HEAD_OFFICE)
                for _ in range(2):
                    ours, theirs = _pass_cover(office, ours, kiosk, theirs)
                    theirs, ours = _pass_cover(kiosk, theirs, office, ours)
                office.peers.put(member.peer_name, ours)
                if member.name == "north":
                    kiosk.peers.put(HEAD_OFFICE, theirs)

    def time_day(self, change, count):
        """The kiosk has a day, and so has the rest of the bank, whose changes head office holds."""
        self.acknowledge_all()
        day = "verifications" if change == self.verify else "enrolments"
        for opened in (Store.open(self.state), self._office()):
            with opened as store, store.transaction():
                for number in self.rng.sample(range(self.customers), count):
                    change(store, number)
        os.sync()
        outbox, inbox = self._outbox(), self._outbox().with_name("to-kiosk.pack")
        self._time(f"{day}: `export`", self._kiosk("export", outbox, "--changes"), outbox)
        self._time(f"{day}: `sync`, all kiosks", [*self.sync, "--stick", self.stick])
        self._time(f"{day}: `import`", self._kiosk("import", inbox), inbox)

    def verify(self, store, number):
        """The most that a verification changes: its trace is spent, and it joins the references."""
        held = store.customers.get(str(number))
        (enrolment,), ink = held.enrolments, self.writers[number % len(self.writers)][5]
        store.merge(acts.spend(held, enrolment, Trace.of(ink), "accepted"), actor="benchmark")
        joined = acts.add_update(held, enrolment, Ink.of(ink), confirmed=False)
        store.merge(joined, actor="benchmark")

    def enrol(self, store, number):
        name, takes = f"new-{self.rng.getrandbits(64)}", self.writers[number % len(self.writers)]
        enrolment = acts.new_enrolment(name, takes[:5], "file", store.origin())
        store.merge(acts.enrol(Record(customer_digest(name)), enrolment), actor="benchmark")

    def _office(self):
        return Store.open(self.folder / "keys/office", key=self.key)

    def _outbox(self):
        return self.stick / "kiosks/north/to-office.pack"

    def _kiosk(self, *words):
        return ["penproof", *words, "--state", self.state]

    def _time(self, job, words, pack=None):
        started = time.perf_counter()
        user, system, kilobytes = self._run(words)
        size = f"{pack.stat().st_size / 1e6:.1f}" if pack else ""
        cost = f"{time.perf_counter() - started:.2f} | {user + system:.2f} | {kilobytes / 1000:.0f}"
        print(f"| {self.customers:,} | {job} | {size} | {cost} |", flush=True)

    def _run(self, words):
        # GNU time, since a child that Python forks starts with this process's peak memory.
        command = ["time", "--format=%U %S %M", PROGRAMS / words[0], *words[1:]]
        ran = subprocess.run(command, capture_output=True, text=True)
        if ran.returncode:
            sys.exit(ran.stderr)
        return map(float, ran.stderr.split()[-3:])


def _pass_cover(sender, sent, receiver, heard):
    """Return what each of two members knows of the other, after a pack that left no gap."""
    life = sender.recovery.incarnation().id
    sent, cover = acknowledgements.sending(sent, life, sender.customers.last_change(), behind=False)
    heard = acknowledgements.hearing(heard, cover, receiver.customers.last_change())
    return sent, acknowledgements.taking(heard, cover)


if __name__ == "__main__":
    main()

"""A day's changes between a kiosk and head office, as whole commands, at banks of several sizes.

    python -m benchmarks.fleet
    python -m benchmarks.fleet --customers 2000 200000    # needs 5 GB of disk
    python -m benchmarks.fleet --customers 2000 200000 --whole-up-to 200000    # and this, 12 GB

The ink is SVC2004 Task 2's where the corpora are at hand, and otherwise synthetic. Moving a whole
bank takes long, so past --whole-up-to the stores are filled directly. The banks take turns, so
that all meet the same load on the machine. The exit status is 1 if a limit is passed. Linux only.
"""

import argparse
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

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
TAKES = 20  # five references, and a new signature for each day

# The limits. Growth is in a kiosk's CPU time, from the first size to each later one.
MOST_PACK_MB_FOR_1000_CHANGES = 15
MOST_GROWTH = 1.5
MOST_MEMORY_MB = 150
MOST_MEAN_REFERENCES_KB = 10


class Cost(NamedTuple):
    pack_mb: float
    seconds: float
    cpu_s: float
    memory_mb: float


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--customers", type=int, nargs="+", default=[2000, 20_000])
    parser.add_argument("--members", type=int, default=40, help="the roster's size")
    parser.add_argument("--changes", type=int, default=1000, help="in a day")
    parser.add_argument(
        "--days", type=int, choices=range(1, TAKES - 4), default=3, help="of each kind"
    )
    parser.add_argument(
        "--whole-up-to", type=int, default=2000, help="time moving a bank of up to this size"
    )
    args = parser.parse_args()
    if TASK_2.exists():
        writers = [list(writer.genuine)[:TAKES] for writer in open_corpus(TASK_2)]
    else:
        writers = [
            [SyntheticWriter(seed).sign(take=take) for take in range(TAKES)] for seed in range(40)
        ]
    sizes = [sum(len(Ink.of(each).packed) for each in takes[:5]) / 1000 for takes in writers]
    print(f"{'SVC2004 Task 2' if TASK_2.exists() else 'Synthetic ink'}: five references take")
    mean_kb, larger = sum(sizes) / len(sizes), sum(s > MOST_MEAN_REFERENCES_KB for s in sizes)
    print(f"{mean_kb:.1f} kB on average, and at most {max(sizes):.1f} kB;", end=" ")
    print(f"{larger} of {len(sizes)} writers' take over {MOST_MEAN_REFERENCES_KB} kB")
    print(f"{args.members} members; {args.changes} changes a day; load {os.getloadavg()[0]:.1f}\n")
    with tempfile.TemporaryDirectory() as scratch:
        banks = [Bank(Path(scratch, str(n)), n, args.members, writers) for n in args.customers]
        for bank in banks:
            if bank.customers <= args.whole_up_to:
                bank.time_first_exchange()
                bank.time_new_kiosk()
            else:
                bank.fill_head_office()
        for day in ["verifications"] * args.days + ["enrolments"] * args.days:
            for bank in banks:
                bank.have_day(day, args.changes)
            os.sync()
            for job in (Bank.time_export, Bank.time_sync, Bank.time_import):
                for bank in banks:
                    job(bank, day)
    costs = [{job: summed_up(runs) for job, runs in bank.runs.items()} for bank in banks]
    print("| Customers | Job | Pack, MB | Seconds | CPU seconds | Peak MB |\n" + "|---" * 6 + "|")
    for customers, size in zip(args.customers, costs, strict=True):
        for job, cost in size.items():
            pack = f"{cost.pack_mb:.1f}" if cost.pack_mb else ""
            figures = f"{pack} | {cost.seconds:.2f} | {cost.cpu_s:.2f} | {cost.memory_mb:.0f}"
            print(f"| {customers:,} | {job} | {figures} |")
    sys.exit(not within_limits(costs, args.changes, mean_kb))


def summed_up(runs):
    """Return the mean of the times, and the most of the sizes."""
    packs, seconds, cpu, memories = zip(*runs, strict=True)
    return Cost(max(packs), fmean(seconds), fmean(cpu), max(memories))


def within_limits(costs, changes, mean_kb):
    """Print the worst of each figure beside its limit, given each size's costs by job."""
    daily = [job for job in costs[0] if job.endswith(("`export`", "`import`"))]
    packs = [size[job].pack_mb * 1000 / changes for size in costs for job in daily]
    growths = [size[job].cpu_s / costs[0][job].cpu_s for size in costs for job in daily]
    memories = [cost.memory_mb for size in costs for cost in size.values()]
    figures = {
        "Five references on average, kB": (mean_kb, MOST_MEAN_REFERENCES_KB),
        "A pack of 1,000 changes, MB": (max(packs), MOST_PACK_MB_FOR_1000_CHANGES),
        "Growth of `export` or `import`": (max(growths), MOST_GROWTH),
        "Memory, MB": (max(memories), MOST_MEMORY_MB),
    }
    print()
    for name, (figure, limit) in figures.items():
        print(f"{name}: {figure:.2f}, {'within' if figure <= limit else 'OVER'} {limit}")
    return all(figure <= limit for figure, limit in figures.values())


class Bank:
    """Head office, one real kiosk, and a stick with a mailbox for every member."""

    def __init__(self, folder, customers, members, writers):
        self.folder, self.customers, self.writers = folder, customers, writers
        self.state, keys, self.runs = folder / "north", Keys(folder / "keys"), defaultdict(list)
        self.office = office = HeadOffice(folder / "repo", keys)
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

    def time_new_kiosk(self):
        state, stick = self.folder / "new", self.folder / "new-stick"
        with Store.open(state, create=True) as store:
            self.office.add_member("new", store.identity.public_line())
        trust(state, self.office.repo / "root.json")
        stick.mkdir()
        inbox = stick / "kiosks/new/to-kiosk.pack"
        self._time("new kiosk: `sync`", [*self.sync, "--stick", stick, "--for", "new"], inbox)
        self._time("new kiosk: `exchange`", ["penproof", "exchange", stick, "--state", state])
        with Store.open(state) as store:
            assert store.customers.count() == self.customers
        self.office.revoke_member("new")
        for folder in (state, stick):
            shutil.rmtree(folder)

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

    def have_day(self, day, count):
        """The kiosk has a day, and so has the rest of the bank, whose changes head office holds."""
        self.acknowledge_all()
        change = self.verify if day == "verifications" else self.enrol
        # Nobody is in both, or a small bank would have less to import than a large one.
        numbers = self.rng.sample(range(self.customers), 2 * count)
        for side, opened in enumerate((Store.open(self.state), self._office())):
            with opened as store, store.transaction():
                for number in numbers[side::2]:
                    change(store, number)

    def time_export(self, day):
        outbox = self._outbox()
        self._time(f"{day}: `export`", self._kiosk("export", outbox, "--changes"), outbox)

    def time_sync(self, day):
        self._time(f"{day}: `sync`, all kiosks", [*self.sync, "--stick", self.stick])

    def time_import(self, day):
        inbox = self._outbox().with_name("to-kiosk.pack")
        self._time(f"{day}: `import`", self._kiosk("import", inbox), inbox)
        with Store.open(self.state) as kiosk, self._office() as office:
            assert kiosk.customers.count() == office.customers.count()

    def verify(self, store, number):
        """The most that a verification changes: its trace is spent, and it joins the references."""
        held, takes = store.customers.get(str(number)), self.writers[number % len(self.writers)]
        (enrolment,) = held.enrolments
        ink = takes[5 + len(held.spent)]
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
        seconds, pack_mb = time.perf_counter() - started, pack.stat().st_size / 1e6 if pack else 0
        self.runs[job].append(Cost(pack_mb, seconds, user + system, kilobytes / 1000))
        print(f"{self.customers:,}, {job}: {user + system:.2f} s of CPU", file=sys.stderr)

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

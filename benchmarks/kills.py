"""Kill a busy kiosk at random moments, and check that the store holds what it acknowledged.

    python -m benchmarks.kills [--kills 200]

SIGKILL shows that each operation is atomic. It does not cut the disk's power.
"""

import argparse
import itertools
import multiprocessing
import random
import tempfile
import time
from collections import Counter
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path

from edge.kiosk.kiosk import Kiosk
from edge.policy.records import Ink, customer_digest
from edge.policy.replay import History
from firmware_bridge import Signature
from tests.kiosk.support import always, later, references, request, store_bytes

CUSTOMERS = ("ada", "bob", "eve")
TARGETS = ("enrolled", "verified", "erased")


def work(state: Path, seed: int, inks: list[Signature], pipe: Connection) -> None:
    """Say what is about to be done, do it, and then acknowledge it."""
    rng = random.Random(seed)
    with Kiosk(state, create=True) as kiosk:
        kiosk.verifier.get()
        while True:
            name = rng.choice(CUSTOMERS)
            known = kiosk.store.customers.pseudonym(customer_digest(name))
            events = ["verified"] * 6 + ["erased"] * 4 + ["re-enrolled"] if known else ["enrolled"]
            pipe.send(event := rng.choice(events))
            if event == "verified":
                kiosk.verify(request(name), rng.choice(inks[5:]))
            elif event == "erased":
                kiosk.erase(name, actor="test")
            else:
                kiosk.enroll(request(name), inks[:5], replacing=True)
            pipe.send(None)


def check(state: Path, logged: int, acknowledged: list[str], in_flight: str | None) -> int:
    """Require that the log holds what was acknowledged, and the store what the log says."""
    with Kiosk(state) as kiosk:
        store = kiosk.store
        head = store.audit.check()
        entries = list(store.audit.entries())
        assert [e.event for e in entries[logged:]] in (acknowledged, [*acknowledged, in_flight])
        store.database.check_structure()

        erased = {entry.pseudonym for entry in entries if entry.event == "erased"}
        living = {entry.pseudonym for entry in entries} - erased
        for table in ("customers", "records"):
            assert {
                row[0] for row in store.database.rows(f"SELECT pseudonym FROM {table}")
            } == living
        assert not any(store.customers.vault_at(pseudonym) for pseudonym in erased)
        for pseudonym in living:
            _check_customer(kiosk, pseudonym, [e for e in entries if e.pseudonym == pseudonym])
        return head.sequence


def _check_customer(kiosk: Kiosk, pseudonym: int, entries: list) -> None:
    vault = kiosk.store.customers.vault_at(pseudonym)
    customer = vault.customer()
    assert customer.references == tuple(map(Ink.of, references()))
    since = list(itertools.takewhile(lambda e: e.event == "verified", reversed(entries)))
    assert bool(customer.updates) == any(e.detail == "template updated" for e in since)
    failures = itertools.takewhile(lambda e: e.decision != "accept", since)
    assert kiosk.lockout(customer.id).failures == sum(e.decision != "locked" for e in failures)
    referred = [e.sequence for e in since if e.decision == "refer"]
    assert kiosk.referrals.numbers(vault) == referred[:5]
    history = vault.read("history", History) or History()
    assert bool(history.accepted) == any(e.decision == "accept" for e in entries)


def run(state: Path, kills: int) -> Counter:
    """Return how many kills fell in each kind of operation."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["tests.kiosk.support"])
    inks = [*references(), *map(later, range(30))]
    rng, hits, logged = random.Random(0), Counter(), 0
    keys: dict[int, bytes] = {}
    for seed in range(kills):
        if seed % 5 == 0:
            always(state, ("confident", "refer")[seed // 5 % 2])
        ours, theirs = context.Pipe(duplex=False)
        worker = context.Process(target=work, args=(state, seed, inks, theirs))
        worker.start()
        theirs.close()
        said = _wait_for_a_moment_in(TARGETS[seed % len(TARGETS)], ours, rng)
        worker.kill()
        worker.join()
        assert worker.exitcode == -9
        with suppress(EOFError), ours:
            while True:
                said.append(ours.recv())
        begun = said[::2]
        in_flight = begun.pop() if len(said) % 2 else None
        logged = check(state, logged, begun, in_flight)
        _check_wiped(state, keys)
        hits[in_flight or "between operations"] += 1
    return hits


def _wait_for_a_moment_in(event: str, pipe: Connection, rng: random.Random) -> list[str | None]:
    """Time one such operation, then let a random part of the next one pass."""
    said: list[str | None] = []

    def hear(awaited: str | None) -> float:
        said.append(pipe.recv())
        while said[-1] != awaited:
            said.append(pipe.recv())
        return time.perf_counter()

    began, ended, _ = hear(event), hear(None), hear(event)
    time.sleep(rng.uniform(0, ended - began))
    return said


def _check_wiped(state: Path, keys: dict[int, bytes]) -> None:
    with Kiosk(state) as kiosk:
        now = dict(kiosk.store.database.rows("SELECT pseudonym, sealed FROM keys"))
    stored = store_bytes(state)
    assert not any(key in stored for pseudonym, key in keys.items() if not any(now[pseudonym]))
    keys.update({pseudonym: key for pseudonym, key in now.items() if any(key)})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    with tempfile.TemporaryDirectory() as folder:
        hits = run(Path(folder) / "state", parser.parse_args().kills)
    print(f"{hits.total()} kills, nothing lost or half-written. They fell in: {dict(hits)}")


if __name__ == "__main__":
    main()

"""The merge rule and the packing of ink, as mathematics."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from edge import read_signature
from edge.policy import acts
from edge.policy.ink import Ink
from edge.policy.merging import merge
from edge.policy.records import SPENT_KEPT, Enrolment, PersonalModel, Record
from edge.policy.replay import Trace
from firmware_bridge import Signature
from rigs.branches import Bank

ORIGIN = acts.Origin("north", 0)
NOBODY = Record(bytes(32))


def act_on(held, rng):
    """One random act. Ten references leave room for two updates, so those often overflow."""
    token = rng.randbytes(2)
    fresh = Enrolment(
        id=rng.randbytes(8).hex(),
        fingerprint=token[:1],
        at=0,
        kiosk="north",
        customer="ada",
        source="file",
        references=(Ink(token),) * 10,
    )
    choices = [
        lambda: replace(held.tombstone(), enrolments=(fresh,), superseded=held.known),
        lambda: acts.erase(held, ORIGIN),
        lambda: acts.order_erasure(held, ORIGIN),
    ]
    weights = [4, 2, 1]
    for each in held.enrolments[:1]:
        model = PersonalModel(rng.choice("abc"), token, rng.randrange(3))
        choices += [
            lambda e=each: acts.add_update(held, e, Ink(token[:1]), confirmed=rng.random() < 0.5),
            lambda e=each: acts.spend(held, e, Trace(token), "failed"),
            lambda e=each, m=model: acts.add_model(held, e, m),
            lambda: acts.undo_updates(held),
        ]
        weights += [20, 60, 10, 2]
    return merge(held, rng.choices(choices, weights)[0]())


@settings(max_examples=150)
@given(st.randoms(use_true_random=True))
def test_merging_is_commutative_associative_and_idempotent(rng):
    held, seen = [NOBODY] * 3, [NOBODY]
    for _ in range(80):
        at = rng.randrange(3)
        heard = rng.random() < 0.2
        held[at] = merge(held[at], rng.choice(seen[-10:])) if heard else act_on(held[at], rng)
        seen += [held[at], held[at].tombstone(), held[at].only_erasures()][: rng.choice([1, 1, 3])]
    for a, b, c in [held, *(rng.sample(seen, 3) for _ in range(10))]:
        assert merge(a, b) == merge(b, a)
        assert merge(merge(a, b), c) == merge(a, merge(b, c))
        assert merge(a, a) == a


def test_failures_cannot_push_an_accepted_signature_out_of_memory():
    enrolment = acts.new_enrolment("ada", [], "file", ORIGIN)
    held = merge(NOBODY, acts.enrol(NOBODY, enrolment))
    for number, kind in enumerate(["accepted"] * 25 + ["failed"] * 100):
        held = merge(held, acts.spend(held, enrolment, Trace(bytes([number])), kind))
    kept = [*range(25 - SPENT_KEPT["accepted"], 25), *range(125 - SPENT_KEPT["failed"], 125)]
    assert [trace.data[0] for trace in held.traces()] == kept


@pytest.mark.parametrize("seed", [0, *(pytest.param(n, marks=pytest.mark.system) for n in (1, 2))])
def test_real_kiosks_agree_with_a_model_of_who_heard_what(tmp_path, seed):
    tally = Bank(tmp_path, seed).run(250)
    assert min(tally[each] for each in ("accept", "refer", "conflicts", "whole restores")) > 0


@given(
    st.lists(st.floats(-1e11, 1e11), min_size=1, max_size=30),
    st.floats(1e-6, 1e3),
    st.integers(0, 1000),
)
def test_ink_comes_back_to_the_last_bit(values, step, seed):
    rng, count = np.random.default_rng(seed), len(values)
    on_grid = rng.integers(-500, 500, count) * step + values[0] / 100
    tilt = rng.choice(values[:3], (count, 2))
    signature = Signature(
        np.sort(values), on_grid, np.array(values), np.array([0]), "mm", rng.random(count), tilt
    )
    back = Ink.of(signature).signature()
    for name in ("t", "x", "y", "pressure", "tilt"):
        assert getattr(back, name).tobytes() == getattr(signature, name).tobytes()


@pytest.mark.system
def test_five_references_take_under_ten_kilobytes(shared):
    folder = shared / "corpora/svc2004/Task2"
    paths = [folder / f"U{writer}S{n}.TXT" for writer in range(1, 41) for n in range(1, 6)]
    assert sum(len(Ink.of(read_signature(path)).packed) for path in paths) / 40 < 10_000

from dataclasses import replace

import numpy as np
import pytest

from edge import Signature, Verifier
from edge.policy.enrolment import EnrolmentRefused, check_references
from edge.policy.updates import with_update
from firmware_bridge.synthetic import SyntheticWriter

verifier = Verifier.load()
references = [SyntheticWriter(3).sign(take=take) for take in range(5)]
along = np.linspace(0, 1, 150)


def refusal(offered):
    with pytest.raises(EnrolmentRefused) as caught:
        check_references(verifier, offered)
    return caught.value.kind, caught.value.index


@pytest.mark.parametrize("count", range(1, 6))
def test_a_steady_writer_passes_at_every_step(count):
    assert check_references(verifier, references[:count]) is None


@pytest.mark.parametrize("index", [0, 2, 4])
def test_somebody_elses_signature_is_singled_out(index):
    offered = [*references]
    offered[index] = SyntheticWriter(4).sign()
    assert refusal(offered) == ("inconsistent", index)


def test_five_unrelated_signatures_are_refused():
    assert refusal([SyntheticWriter(seed).sign() for seed in range(5)])[0] == "inconsistent"


def test_a_duplicate_is_refused_even_when_moved_and_scaled():
    copy = replace(references[1], x=references[1].x * 2 + 7, y=references[1].y * 2)
    assert refusal([*references[:3], copy]) == ("duplicate", 3)


@pytest.mark.parametrize(
    "path",
    [
        pytest.param(along * (1 + 0.3j), id="line"),
        pytest.param(along + 1j * np.abs(along - 0.3), id="tick"),
        pytest.param(np.exp(2.2j * np.pi * along), id="ring"),
        pytest.param(np.sin(30 * along) * (1 + 0.5j), id="to and fro"),
    ],
)
def test_simple_marks_are_refused_despite_a_shaky_hand(path):
    x, y = 40 * np.array([path.real, path.imag]) + np.random.default_rng(0).normal(0, 0.1, (2, 150))
    assert refusal([Signature(1.5 * along, x, y, [0], "mm")]) == ("simple", 0)


def test_a_dot_is_named_by_its_place():
    assert refusal([references[0], Signature([0], [1], [1], [0])]) == ("unusable", 1)


@pytest.mark.parametrize(
    ("enrolled", "kept"), [(3, range(11, 20)), (5, range(13, 20)), (11, [19]), (12, [])]
)
def test_updates_fill_the_room_that_enrolment_leaves(enrolled, kept):
    updates = []
    for new in range(20):
        updates = with_update([None] * enrolled, updates, new)
    assert updates == list(kept)

"""The replay check, and the upside-down message that must not get round it."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.policy.orientation import orientation_reasons
from edge.policy.replay import Trace, is_replay
from edge.verifier import Result
from firmware_bridge import Signature, write_signature
from firmware_bridge.synthetic import SyntheticWriter
from rigs.copies import DISGUISES, TABLETS, genuine_signatures, noised, rows_of, trials
from rigs.kiosks import references, signer

EDITS = {name: DISGUISES[name] for name in ("cut", "added to", "re-timed", "dotted")}
NOISY = {"noisy": DISGUISES["moved, resampled and noised"]}


def flagged(writers, disguises, every=1):
    return Counter(kind for kind, *trial in trials(writers, disguises, every) if is_replay(*trial))


@pytest.mark.parametrize("tablet", TABLETS)
def test_copies_are_told_from_new_signatures(tablet):
    rng = np.random.default_rng(0)
    writers = [
        [TABLETS[tablet](SyntheticWriter(n).sign(take=t), rng) for t in range(5)] for n in range(4)
    ]
    counts = flagged(writers, EDITS | NOISY)
    assert counts["genuine"] == 0
    # Ink with little detail must fit more closely, which lets more of its copies pass.
    disguises = {"slow": ["cut", "added to"], "simple": ["re-timed"], "short": EDITS}
    assert min(counts[kind] for kind in disguises.get(tablet, EDITS | NOISY)) >= 19


@pytest.mark.system
@pytest.mark.parametrize("corpus", ["svc2004/Task1", "susig/VisualSubCorpus"])
def test_on_real_signatures(shared, corpus):
    writers = genuine_signatures(shared / "corpora" / corpus)
    counts = flagged(writers, EDITS | NOISY, every=4)
    assert counts["genuine"] < 0.001 * sum(map(len, writers))
    copied = sum(len(signatures[::4]) for signatures in writers)
    assert min(counts[kind] for kind in EDITS) >= 0.99 * copied
    assert counts["noisy"] >= 0.96 * copied


@pytest.mark.system
@pytest.mark.parametrize("tablet", ["coarse", "short", "slow", "simple"])
def test_real_signatures_of_little_detail_are_not_taken_for_copies(shared, tablet):
    writers = genuine_signatures(shared / "corpora/susig/VisualSubCorpus")
    assert not flagged([[TABLETS[tablet](ink, None) for ink in w] for w in writers], {})


def test_a_copy_is_found_among_many_traces_wherever_it_is_cut():
    takes = [SyntheticWriter(3).sign(take=take) for take in range(45)]
    traces, ink = [*map(Trace.of, takes)], takes[20]
    rows, fifth = np.arange(len(ink)), len(ink) // 5
    for start in range(0, len(ink) - fifth, fifth // 3):
        assert is_replay(rows_of(ink, np.delete(rows, slice(start, start + fifth))), traces), start
    assert is_replay(rows_of(ink, rows[fifth // 2 : -fifth // 2]), traces)
    assert not is_replay(SyntheticWriter(3).sign(take=45), traces)


def test_a_copy_is_found_when_its_cut_is_closed_up():
    writers = [[SyntheticWriter(n).sign(take=take) for take in range(5)] for n in range(6)]
    assert flagged(writers, {"closed": DISGUISES["cut and closed up"]}) == {"closed": 30}


def test_a_new_signature_at_20_hz_is_no_copy_of_those_at_100():
    for writer in map(SyntheticWriter, range(10)):
        *earlier, ink = (writer.sign(take=take) for take in range(6))
        sparse = rows_of(ink, np.arange(0, len(ink), 5))
        assert not is_replay(sparse, [*map(Trace.of, earlier)])


def drawn(points):
    return Signature(np.arange(len(points)) / 100, points.real, points.imag, np.array([0]))


ALONG = np.linspace(0, 1, 200) + 0j
SCRIBBLES = {
    "dot": drawn(ALONG[:1]),
    "rest": drawn(ALONG * 0),
    "line": drawn(ALONG),
    "arc": drawn(np.exp(2j * ALONG)),
    "rings": drawn(np.exp(40j * ALONG)),
    "to and fro": drawn(np.sin(30 * ALONG) + 0.01j * ALONG),
    "tremor, then a line": drawn(np.maximum(ALONG.real, 0.8) + 1e-4j * np.sin(99 * ALONG)),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scribble", SCRIBBLES.values(), ids=SCRIBBLES)
def test_a_strangers_scribble_cannot_make_the_customer_a_replay(scribble):
    for ink in (SyntheticWriter(seed).sign() for seed in range(12)):
        assert not is_replay(ink, [Trace.of(scribble)])
        assert not is_replay(scribble, [Trace.of(ink)])


@pytest.mark.parametrize("scribble", SCRIBBLES.values(), ids=SCRIBBLES)
def test_scribbles_cannot_hide_a_copy(scribble):
    rng = np.random.default_rng(0)
    crowd = [Trace.of(noised(scribble, rng, 1e-4)) for _ in range(20)]
    for ink in references():
        assert is_replay(EDITS["cut"](ink, rng), [*crowd, Trace.of(ink)])


def test_a_trace_is_small_and_the_same_each_time():
    trace = Trace.of(references()[0])
    assert len(trace.data) <= 500
    assert {trace, Trace.of(replace(references()[0])), Trace.from_bytes(trace.data)} == {trace}
    for malformed in (b"", trace.data[:-1], trace.data + b"\0", b"\3" + trace.data[1:]):
        with pytest.raises(ValueError, match="a trace must"):
            Trace.from_bytes(malformed)


@pytest.mark.filterwarnings("error")
@given(st.binary(min_size=1, max_size=482))
def test_any_trace_that_decodes_is_harmless(pattern):
    odd = Trace.from_bytes(b"\2" + (pattern * 482)[:482])
    ink, other = references()[:2]
    assert not is_replay(ink, [odd])
    assert is_replay(ink, [odd, Trace.of(other), Trace.of(ink)])


def first_release_columns(ink):
    """What release 0.1 stored. Its first two clocks are no longer used."""
    picked = np.linspace(0, len(ink) - 1, 96).round().astype(int)
    rows = [ink.t, ink.t, np.linspace(0, 1, len(ink)), ink.x, ink.y]
    return np.array(rows, "<f4")[:, picked].tobytes()


def test_traces_of_the_first_release_still_catch_copies():
    rng = np.random.default_rng(0)
    traces = [Trace.from_first_release(first_release_columns(ink)) for ink in references()]
    for ink in references():
        assert all(is_replay(edit(ink, rng), traces) for edit in (EDITS | NOISY).values())
    assert not is_replay(signer().sign(take=5), traces)
    for malformed in (b"", bytes(1919), np.full(480, np.nan, "<f4").tobytes()):
        with pytest.raises(ValueError):
            Trace.from_first_release(malformed)


def test_a_file_that_fits_only_upside_down_is_unusable_and_not_counted(kiosk, penproof, tmp_path):
    def verify(ink, *options, suffix="csv"):
        write_signature(ink.upside_down(), tmp_path / f"probe.{suffix}")
        return penproof("verify", "ada", tmp_path / f"probe.{suffix}", *options)

    template = kiosk.verifier.get().enroll(references())
    takes = (signer().sign(take=take) for take in range(5, 30))
    good = next(i for i in takes if kiosk.verifier.get().verify(template, i).decision == "accept")
    unusable = verify(good)
    assert (unusable.status, kiosk.lockout("ada").failures) == (2, 0)
    assert "fits only upside down" in unusable.err
    assert verify(good, "--y-grows", "down").status == 0

    # A copy, a stranger and a file that states its direction all count, with no hint.
    for counted in (
        verify(good),
        verify(SyntheticWriter(1).sign()),
        verify(next(takes), suffix="inkml"),
    ):
        assert (counted.status, "upside" in counted.out + counted.err) == (1, False)
    assert kiosk.lockout("ada").failures == 3


def test_a_near_miss_upside_down_only_gains_a_reason():
    reject, refer, accept = Result(-5, "reject"), Result(0, "refer"), Result(5, "accept")
    assert "upside down" in orientation_reasons(reject, refer)[0]
    assert "upside down" in orientation_reasons(refer, accept)[0]
    assert orientation_reasons(refer, reject) == orientation_reasons(reject, reject) == ()

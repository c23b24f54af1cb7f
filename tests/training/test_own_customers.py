"""`train` and `calibrate` on the customers that kiosks have sent to head office."""

import pytest

from edge.bundle import STARTER, read_bundle
from edge.policy import acts
from edge.policy.ink import Ink
from edge.policy.names import customer_digest
from edge.store.store import Store
from firmware_bridge.synthetic import SyntheticWriter
from trainer.calibration import calibrate
from trainer.corpus import Writer
from trainer.thresholds import Limits


def enrol(branch, seed, later):
    branch.enroll(f"customer-{seed}", seed)
    with Store.open(branch.state) as store:
        for sitting in range(1, later + 1):
            held = store.customers.read(customer_digest(f"customer-{seed}")).record
            ink = Ink.of(SyntheticWriter(seed).sign(sitting))
            update = acts.add_update(held, held.candidates[0], ink, confirmed=True)
            store.merge(update, actor="test")


def test_the_returning_customers_are_the_corpus_and_an_erased_one_is_not(
    bank, tmp_path, office_cli
):
    north, south, _ = bank.branches
    for seed in range(7):
        enrol((north, south)[seed % 2], seed, later=3)
    enrol(north, 7, later=0)
    bank.round_trip(north, south)
    bank.order_erasure("customer-0")

    options = ["--customers", "--keys", tmp_path / "keys", "--workers", 1, "--json"]
    for command in ("train", "calibrate"):
        ran = office_cli(command, *options, "--out", tmp_path / command)
        assert "using 6 customers who have later signatures" in ran.err
        manifest = read_bundle(tmp_path / command).manifest
        assert (manifest.validation.writers, manifest.calibrated) == (6, False)
        assert manifest.operating_points == read_bundle(STARTER).manifest.operating_points
        assert b"customer-" not in (tmp_path / command / "manifest.json").read_bytes()
    assert not list(tmp_path.glob(".penproof-work-*"))


def test_signatures_that_a_kiosk_let_through_never_raise_reject():
    hands, starter = map(SyntheticWriter, range(3)), read_bundle(STARTER)
    corpus = [
        Writer("w", [hand.sign(take=n) for n in range(9)], [hand.forge(n) for n in range(4)])
        for hand in hands
    ]
    limits = {"standard": Limits(20, 20, genuine_rejected=20)}
    before, screened, unscreened = (
        bundle.manifest.operating_points["standard"]
        for bundle in (
            starter,
            *(calibrate(starter, corpus, 5, limits, s)[0] for s in (True, False)),
        )
    )
    assert screened.reject == min(before.reject, screened.accept)
    assert unscreened.reject > screened.reject
    assert unscreened.accept == screened.accept


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "name a corpus"),
        (["--customers"], "go together"),
        (["--customers", "--keys", "nowhere"], "holds no customers"),
    ],
)
def test_a_missing_source_of_writers_is_named(tmp_path, office_cli, options, cause):
    ran = office_cli("train", *options, "--out", tmp_path / "out")
    assert (ran.status, cause in ran.err, list(tmp_path.iterdir())) == (2, True, [])

"""Nobody enrols again because the bundle changed."""

import pytest

from edge import Verifier
from edge.bundle import STARTER
from edge.fleet.sources import Source
from edge.fleet.updating import roll_back, trust, update
from edge.kiosk.kiosk import Kiosk, Request
from firmware_bridge.synthetic import Writer
from tests.bundles import small_bundle


def test_customers_verify_under_another_recipe_and_after_a_rollback(tmp_path, office, bundles):
    old, new = Verifier.load(STARTER), Verifier(small_bundle())
    assert sum(map(len, old.bundle.files.values())) != sum(map(len, new.bundle.files.values()))
    state, writer, request = tmp_path / "state", Writer(1), Request("ada", "test", "file")
    trust(state, office.repo / "root.json")
    (state / "penproof.toml").write_text("[policy]\nupdate_templates = false")
    office.publish(bundles["two"])
    references = [writer.sign(take=take) for take in range(5)]
    probes = (writer.sign(take=take) for take in range(5, 200))

    def assert_accepted_by(verifier):
        template = verifier.enroll(references)
        probe = next(
            each for each in probes if verifier.verify(template, each).decision == "accept"
        )
        outcome = kiosk.verify(request, probe)
        assert outcome.decision == "accept"
        assert outcome.score == pytest.approx(verifier.verify(template, probe).score)

    with Kiosk(state, create=True) as kiosk:
        kiosk.enroll(request, references)
        assert_accepted_by(old)
        update(state, Source(office.repo))
        assert_accepted_by(new)
        roll_back(state)
        assert_accepted_by(old)


def test_speed_measures_the_served_bundle_and_leaves_the_state_alone(state, kiosk_cli):
    before = sorted(state.rglob("*"))
    facts = kiosk_cli("speed", "--writers", 2, "--state", state, "--json").facts
    assert facts["bundle_version"] == "one"
    assert facts["verify_and_log"]["runs"] == 4 * facts["verify_command"]["runs"] > 0
    assert sorted(state.rglob("*")) == before

"""Nobody enrols again, and no request fails, because the bundle changed."""

import json
import re
import subprocess
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

from edge import Verifier
from edge.bundle import STARTER, read_bundle
from edge.fleet.sources import Source
from edge.fleet.updating import roll_back, update
from edge.kiosk.kiosk import Kiosk, Request
from firmware_bridge import write_signature
from firmware_bridge.synthetic import SyntheticWriter
from rigs.bundles import small_bundle, write_copy
from rigs.kiosks import references, signer
from tests.fleet.helpers import PENPROOF

REQUEST = Request("ada", "test", "file")
REFERENCES = references()


def test_customers_verify_under_another_recipe_and_after_a_rollback(tmp_path, office, state):
    genuine = [signer().sign(take=take) for take in range(5, 8)]
    strangers = [SyntheticWriter(seed).sign() for seed in range(2, 5)]

    def install(bundle):
        """Serve `bundle` with a threshold just under the genuine scores, and return those."""
        verifier = Verifier(bundle)
        scores = [verifier.verify(verifier.enroll(REFERENCES), each).score for each in genuine]
        limit = min(scores) - 1e-3
        office.publish(write_copy(tmp_path / bundle.digest, bundle, thresholds=(limit, limit, 1e9)))
        update(state, Source(office.repo))
        return scores

    def assert_verified(turn, scores):
        outcome = kiosk.verify(REQUEST, genuine[turn])
        assert (outcome.decision, outcome.score) == ("accept", pytest.approx(scores[turn]))
        assert kiosk.verify(REQUEST, strangers[turn]).decision == "reject"

    assert read_bundle(STARTER).manifest.recipe != small_bundle().manifest.recipe
    with Kiosk(state, create=True) as kiosk:
        old = install(read_bundle(STARTER))
        kiosk.enroll(REQUEST, REFERENCES)
        assert_verified(0, old)
        new = install(small_bundle())
        assert new != pytest.approx(old)
        assert_verified(1, new)
        roll_back(state)
        assert_verified(2, old)


def test_a_running_daemon_follows_updates_without_a_failed_request(
    tmp_path, office, state, kiosk_cli
):
    (state / "penproof.toml").write_text(
        "sources = {upload = true, tablet = false}\nservice.port = 0"
    )
    lenient = (-1e9, -1e9, 1e9)
    office.publish(write_copy(tmp_path / "a", version="a", thresholds=lenient))
    update(state, Source(office.repo))
    with Kiosk(state, create=True) as kiosk:
        kiosk.enroll(REQUEST, REFERENCES)
    token = kiosk_cli("credential", "show", "integrator", "--state", state).out.strip()
    seeds = count(2)

    def call(path, body=None):
        request = urllib.request.Request(address + path, body, {"Authorization": f"Bearer {token}"})
        with urllib.request.urlopen(request) as response:
            return json.load(response)

    def verify():
        write_signature(SyntheticWriter(next(seeds)).sign(), probe := tmp_path / "probe.csv")
        session = call("/v1/sessions", b'{"kind": "verify", "customer": "ada", "source": "upload"}')
        ended = call(f"/v1/sessions/{session['id']}/file", probe.read_bytes())
        assert ended["outcome"]["decision"] == "accept"

    office.publish(write_copy(tmp_path / "b", small_bundle(), "b", lenient))
    serve = [PENPROOF, "serve", "--state", state]
    with subprocess.Popen(serve, stderr=subprocess.PIPE, text=True) as daemon:
        try:
            found = (re.search(r"http://127.0.0.1:\d+", line) for line in daemon.stderr)
            address = next(filter(None, found))[0]
            for version, *change in (
                ("b", update, state, Source(office.repo)),
                ("a", roll_back, state),
            ):
                with ThreadPoolExecutor() as pool:
                    changing = pool.submit(*change)
                    while not changing.done():
                        verify()
                changing.result()
                verify()
                assert call("/v1/health")["bundle_version"] == version
        finally:
            daemon.terminate()


def test_speed_measures_the_served_bundle_and_leaves_the_state_alone(
    tmp_path, office, state, kiosk_cli
):
    office.publish(write_copy(tmp_path / "bundle", version="served"))
    update(state, Source(office.repo))
    before = sorted(state.rglob("*"))
    ran = kiosk_cli("speed", "--writers", 3, "--state", state, "--json")
    assert ran.status == 0, ran.err
    facts = ran.facts
    assert facts["bundle_version"] == "served"
    assert facts["verify_and_log"]["runs"] == 4 * facts["verify_command"]["runs"] > 0
    assert sorted(state.rglob("*")) == before

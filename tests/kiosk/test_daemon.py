"""The daemon with a pad on a pty, under a stand-in for systemd, and on the branch's network."""

import http.client
import ssl
import subprocess

import pytest

from edge.errors import SettingsError
from edge.service.network import listeners
from edge.store.settings import ServiceSettings
from rigs.daemons import SELF_SERVICE, Daemon, heard, on_pad, until
from rigs.kiosks import PENPROOF, always, as_csv, later, references


def sign(daemon, pad, session, signature):
    """Write on the pad, and press Done once the daemon has heard all of it."""
    until(lambda: daemon.teller.get(session)["state"] == "signing")
    pad.sign(signature, paced=False)
    heard(pad)
    return daemon.screen.post(f"{session}/done")


def tablet_is(daemon, state):
    return until(lambda: daemon.teller.get("/v1/health")["tablet"]["state"] == state)


def test_enrol_and_verify_on_the_tablet_with_live_ink(state, pad):
    always(state, "confident")
    with Daemon(state, on_pad(pad)) as daemon:
        tablet_is(daemon, "ready")
        session = daemon.integrator.start("enroll", "ada")
        assert daemon.screen.post(f"{session}/done")["notice"] == "empty"
        assert [sign(daemon, pad, session, ink)["signed"] for ink in references()] == [
            1,
            2,
            3,
            4,
            5,
        ]

        session = daemon.integrator.start("verify", "ada", transaction="T")
        pad.sign(references()[0], paced=False)
        points = next(data for name, data in daemon.events("screen") if name == "ink")
        assert points[0][3] is True
        assert all(0 < x < 1 and 0 < y < 1 for x, y, *_ in points)
        heard(pad)
        daemon.screen.post(f"{session}/clear")  # or the reference would make this a replay
        sign(daemon, pad, session, later(0))
        outcome = daemon.integrator.get(f"{session}?wait_s=30")["outcome"]
        assert (outcome["decision"], outcome["template_updated"]) == ("accept", True)


def test_self_service_never_changes_the_references(kiosk, state, pad):
    with Daemon(state, on_pad(pad, SELF_SERVICE)) as daemon:
        tablet_is(daemon, "ready")
        for number, outcome in enumerate(["confident", "refer"]):
            always(state, outcome)
            started = daemon.screen.post("/v1/screen/sessions", {"customer": "ada"})
            sign(daemon, pad, f"/v1/sessions/{started['id']}", later(number))
        (referral,) = daemon.teller.get("/v1/referrals")
        daemon.teller.post(f"/v1/referrals/{referral['number']}/settle", {"decision": "accept"})
        decisions = [entry["decision"] for entry in daemon.teller.get("/v1/audit?limit=3")]
        assert decisions == ["accept", "refer", "accept"]
        assert daemon.teller.get("/v1/customers/ada")["updates"] == 0


def test_one_customers_ink_never_reaches_the_next(kiosk, state, pad):
    always(state, "accept")
    with Daemon(state, on_pad(pad, pause_s=3)) as daemon:
        tablet_is(daemon, "ready")
        pad.sign(later(0), paced=False)  # while nobody is asked to sign
        heard(pad)
        first = daemon.integrator.start("verify", "ada")
        assert daemon.screen.post(f"{first}/done")["notice"] == "empty"

        pad.sign(later(1), paced=False)
        next(data for name, data in daemon.events("screen") if name == "ink")
        daemon.teller.post(f"{first}/cancel")
        second = daemon.integrator.start("verify", "ada")
        pad.sign(later(2), paced=False)  # the first customer writes on
        heard(pad)
        until(lambda: daemon.teller.get(second)["state"] == "signing")
        assert daemon.screen.post(f"{second}/done")["notice"] == "empty"


def test_an_unplugged_tablet_voids_the_ink_and_opens_no_other_source(kiosk, state, pad):
    always(state, "accept")
    with Daemon(state, on_pad(pad, "[sources]\nbrowser = true")) as daemon:
        tablet_is(daemon, "ready")
        session = daemon.integrator.start("verify", "ada")
        pad.sign(later(0), paced=False)
        next(data for name, data in daemon.events("screen") if name == "ink")
        pad.unplug()
        assert until(lambda: daemon.teller.get(session)["notice"])["code"] == "interrupted"
        until(lambda: 'event="device_faults"} 1.0' in daemon.teller.call("GET", "/metrics").text)
        assert daemon.screen.call("POST", f"{session}/ink", as_csv(later(0))).status == 403
        body = {"kind": "verify", "customer": "ada"}
        assert "tablet is not ready" in daemon.integrator.call("POST", "/v1/sessions", body).text
        assert (
            daemon.integrator.call("POST", "/v1/sessions", body | {"source": "upload"}).status
            == 403
        )
        pad.plug()
        tablet_is(daemon, "ready")
        assert sign(daemon, pad, session, later(1))["decision"] == "accept"
        assert kiosk.lockout("ada").failures == 0


def test_sessions_time_out_and_the_reader_outlives_many(kiosk, state, pad):
    settings = "[screen]\ntimeout_s = 0.2\n[sources]\nupload = true"
    with Daemon(state, on_pad(pad, settings)) as daemon:
        tablet_is(daemon, "ready")
        for _ in range(50):
            daemon.teller.post(f"{daemon.teller.start('verify', 'ada')}/cancel")
        for source in ("tablet", "upload"):
            session = daemon.teller.start("verify", "ada", source=source)
            assert daemon.teller.get(f"{session}?wait_s=30")["state"] == "timed-out"
        assert daemon.screen.call("POST", "/v1/screen/sessions", {"customer": "ada"}).status == 403
    assert kiosk.store.audit.head().sequence == 4  # the enrolment and three credentials


def test_it_reports_to_systemd_and_stops_cleanly(kiosk, state, pad):
    environment = {"WATCHDOG_USEC": "300000", "JOURNAL_STREAM": "1:1"}
    with Daemon(state, on_pad(pad), environment=environment) as daemon:
        assert [daemon.systemd.recv(100) for _ in range(2)] == [b"WATCHDOG=1"] * 2
        launcher = daemon.runtime / "screen.html"
        assert f"{daemon.address}/#{daemon.tokens['screen']}" in launcher.read_text()
        assert launcher.stat().st_mode & 0o777 == 0o640
        tablet_is(daemon, "ready")
        session = daemon.integrator.start("verify", "ada")
        stream = daemon.events("screen")
        next(stream)
        assert daemon.stop() == 0
        until(lambda: daemon.systemd.recv(100) == b"STOPPING=1")
        assert "<6>listening on" in daemon.log
        assert "cancelled" in daemon.log
        assert not any(
            secret in daemon.log for secret in [*daemon.tokens.values(), session, "Traceback"]
        )


def test_a_manager_that_reads_nothing_does_not_stop_it(state):
    with Daemon(
        state, "[sources]\ntablet = false", environment={"WATCHDOG_USEC": "3000"}
    ) as daemon:
        for _ in range(100):  # by then far more is sent than the socket's queue holds
            assert daemon.teller.get("/v1/health")["healthy"]
        assert daemon.stop() == 0


def test_a_port_in_use_is_named(state):
    with Daemon(state, "[sources]\ntablet = false") as daemon:
        (state / "penproof.toml").write_text(
            f"[sources]\ntablet = false\n[service]\nport = {daemon.ports[0]}"
        )
        ran = subprocess.run([PENPROOF, "serve", "--state", state], capture_output=True, text=True)
    assert (ran.returncode, "already in use" in ran.stderr) == (2, True)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"host": "0.0.0.0"}, "service.host must be a loopback address"),
        ({"allow": ()}, "also needs service.allow"),
        ({"certificate": None, "private_key": None}, "service.certificate, service.private_key"),
        ({"allow": ("0.0.0.0/0",)}, "would allow everybody"),
        ({"allow": ("the branch",)}, "service.allow"),
        ({"certificate": "missing.pem"}, "cannot load service.certificate"),
    ],
)
def test_beyond_loopback_it_needs_tls_and_a_list_of_addresses(state, certificate, changes, cause):
    keys = {"certificate": certificate, "private_key": certificate}
    settings = {"branch_host": "0.0.0.0", "allow": ("10.1.2.0/24",), **keys}
    assert len(listeners(ServiceSettings(**settings), state)) == 2
    with pytest.raises(SettingsError, match=cause):
        listeners(ServiceSettings(**settings | changes), state)


def test_the_branch_port_hears_allowed_addresses_over_tls(state, certificate):
    service = f"""
        branch_host = "127.0.0.1"
        branch_port = 0
        certificate = "{certificate}"
        private_key = "{certificate}"
        allow = ["127.0.0.2"]
        names = ["Kiosk1.branch"]
    """
    tls = ssl.create_default_context(cafile=certificate)
    with Daemon(state, "[sources]\ntablet = false", service) as daemon:

        def status(source="127.0.0.2", role="teller", **headers):
            connection = http.client.HTTPSConnection(
                "127.0.0.1", daemon.ports[1], context=tls, source_address=(source, 0)
            )
            client = daemon.client(daemon.tokens[role], connection)
            return client.call("GET", "/v1/me", **headers).status

        assert status() == 200
        assert status(Host="kiosk1.branch", Origin="https://kiosk1.branch") == 200
        assert status(Host="kiosk2.branch") == 403
        assert status(source="127.0.0.3", X_Forwarded_For="127.0.0.2") == 403
        assert status(role="screen") == 403

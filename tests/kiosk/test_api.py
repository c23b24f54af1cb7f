import itertools
import re
from pathlib import Path
from urllib.parse import quote

import pytest
from openapi_spec_validator import validate

from edge.service.api.events import MAX_STREAMS
from rigs.daemons import SELF_SERVICE, UPLOADS, Daemon, until
from rigs.kiosks import always, as_csv, later

NAMES = (f"customer-{number}" for number in itertools.count())
DOT = b"t_s,x,y,stroke\n0,1,1,1\n"
ROLES = {"screen", "integrator", "teller", "monitor"}


def documented_routes():
    """The roles of each route, from the manual's table of routes."""
    manual = (Path(__file__).parents[2] / "docs" / "api.md").read_text()
    table = manual.partition("## Routes")[2].partition("\n## ")[0]
    found = {}
    for roles, routes in re.findall(r"^\| ([a-z, ]+) \| (`.*) \|$", table, re.MULTILINE):
        for methods, path, endings in re.findall(r"`([A-Z,]+) ([^`\[]+)(?:\[(.*?)\])?`", routes):
            for method, ending in itertools.product(methods.split(","), endings.split(",")):
                found[method, path + ending] = ROLES if roles == "any" else {*roles.split(", ")}
    return found


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("api") / "state", UPLOADS + SELF_SERVICE) as daemon:
        yield daemon
        assert "Traceback" not in daemon.log
        assert "customer-" not in daemon.log


@pytest.fixture
def state(daemon):
    return daemon.state


@pytest.fixture
def customer(daemon):
    name = next(NAMES)
    assert daemon.integrator.enroll(name)["decision"] == "enrolled"
    return name


def self_service(daemon, customer, ink):
    """All that the screen is told in one attempt."""
    started = daemon.screen.post("/v1/screen/sessions", {"customer": customer})
    ended = daemon.screen.post(f"/v1/sessions/{started['id']}/ink", ink)
    daemon.screen.post(f"/v1/sessions/{started['id']}/cancel")
    own = dict.fromkeys(["id", "id_ending", "expires_at", "ended_at"])
    return [view | own | {"wait_s": view["wait_s"] > 0} for view in (started, ended)]


def test_the_description_is_valid_openapi_and_has_the_documented_routes(daemon):
    description = daemon.integrator.get("/v1/openapi.json")
    validate(description)
    served = {
        (method.upper(), re.sub(r"{\w+}", "*", path))
        for path, methods in description["paths"].items()
        for method in methods
    }
    assert served == {("GET", "/live"), *documented_routes()}


def test_every_route_admits_its_documented_roles_and_no_others(daemon, penproof):
    tokens = daemon.tokens | {
        "monitor": penproof("credential", "add", "watch", "--role", "monitor").out.strip()
    }
    for (method, pattern), roles in documented_routes().items():
        path = pattern.replace("*", "1")

        def status(token, method=method, path=path):
            client = daemon.client(token)
            try:
                return client.send(method, path).status
            finally:
                client.close()

        assert {status(token) for token in (None, "AAAA-AAAA", "é")} == {401}, path
        assert {role for role in ROLES if status(tokens[role]) != 403} == roles, path


def test_the_integrator_has_no_tellers_rights(daemon, customer):
    replace = {"kind": "enroll", "customer": customer, "replace": True}
    assert daemon.integrator.call("POST", "/v1/sessions", replace).status == 403
    assert (
        daemon.integrator.call("POST", "/v1/sessions", replace | {"replace": False}).status == 409
    )
    session = daemon.teller.start("verify", customer)
    assert daemon.integrator.call("GET", session).status == 404
    assert next(daemon.events("integrator"))[1].items() >= {"busy": True, "session": None}.items()
    daemon.teller.post(f"{session}/cancel")


def test_liveness_is_bare(daemon):
    reply = daemon.client(None).call("GET", "/live")
    assert (reply.status, reply.text) == (204, "")


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "bank.example"},
        {"Host": "127.0.0.1.bank.example"},
        {"Host": "a:b:c"},
        {"Origin": "http://bank.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec_Fetch_Site": "cross-site", "Sec_Fetch_Dest": "script"},
    ],
)
def test_another_web_page_gets_nothing(daemon, headers):
    for path in ("/live", "/", "/v1/health"):
        reply = daemon.teller.call("GET", path, **headers)
        assert reply.status == 403
        assert "Access-Control-Allow-Origin" not in reply.headers


def test_a_referral_is_settled_and_the_integrator_gets_both_receipts(daemon, customer, penproof):
    always(daemon.state, "refer")
    referred = daemon.integrator.verify(customer, later(0), transaction="T-1")
    counter2 = daemon.client(penproof("credential", "add", "counter2").out.strip())
    path = f"/v1/referrals/{referred['sequence']}"
    assert len(counter2.get(path)["references"]) == 5
    settled = counter2.post(f"{path}/settle", {"decision": "accept"})

    receipts = daemon.integrator.get(f"/v1/receipts?customer={customer}&transaction=T-1")
    assert [each["receipt"] for each in receipts] == [referred["receipt"], settled["receipt"]]
    log = [(e["event"], e["actor"]) for e in counter2.get(f"/v1/audit?customer={customer}&limit=2")]
    assert log == [("settled", "teller:counter2"), ("viewed", "teller:counter2")]


def test_a_rotated_credential_stops_at_once_with_its_stream(daemon, customer, penproof):
    daemon.tokens["old"] = penproof("credential", "add", "old").out.strip()
    stream = daemon.events("old")
    next(stream)
    new = penproof("credential", "rotate", "old").out.strip()
    assert daemon.client(daemon.tokens["old"]).call("GET", "/v1/me").status == 401
    assert daemon.client(new).get("/v1/me") == {"name": "old", "role": "teller"}
    daemon.integrator.verify(customer, later(0))
    assert customer not in str([event for event in stream if event[1]["busy"]])


def test_streams_are_limited_for_each_credential(daemon, penproof):
    token = penproof("credential", "add", "greedy").out.strip()
    statuses = [
        daemon.client(token).send("GET", "/v1/events").status for _ in range(MAX_STREAMS + 1)
    ]
    assert statuses == [*[200] * MAX_STREAMS, 503]
    assert next(daemon.events("screen"))[0] == "state"


def test_a_page_that_is_reloaded_often_keeps_its_stream(daemon, penproof):
    client = daemon.client(penproof("credential", "add", "restless").out.strip())
    for _ in range(3 * MAX_STREAMS):
        with client.send("GET", "/v1/events") as response:
            assert response.status == 200
        client.close()


def test_an_unknown_id_is_an_error_to_the_integrator_and_a_mismatch_on_the_screen(daemon, customer):
    body = {"kind": "verify", "customer": "nobody"}
    assert daemon.integrator.call("POST", "/v1/sessions", body).status == 404
    always(daemon.state, "reject")
    inks = [DOT, *(as_csv(later(number)) for number in range(6))]
    known, unknown = (
        [self_service(daemon, who, ink) for ink in inks] for who in (customer, "nobody")
    )
    assert known == unknown
    assert [ended["decision"] for _, ended in known] == [None, *["reject"] * 5, "locked"]


def test_the_screen_hears_no_score_reason_receipt_or_id(daemon, customer):
    always(daemon.state, "refer")
    stream = daemon.events("screen")
    daemon.integrator.verify(customer, later(0), transaction="T-2")
    sessions = (state["session"] or {} for _, state in stream)
    shown = next(
        s for s in sessions if (s.get("transaction"), s.get("decision")) == ("T-2", "refer")
    )
    assert not {"customer", "outcome", "score", "reasons", "receipt"} & set(shown)


def test_unusable_ink_asks_again_and_counts_for_nothing(daemon, customer):
    always(daemon.state, "accept")
    session = daemon.integrator.start("verify", customer, source="upload")
    for ink in (b"", DOT, b"\xff\xfe\x00"):
        assert daemon.integrator.call("POST", f"{session}/file", ink).status == 422
    assert daemon.integrator.call("POST", f"{session}/file", bytes(5 * 2**20)).status == 413
    assert daemon.teller.get(f"/v1/customers/{customer}")["failures"] == 0
    client = daemon.client(daemon.tokens["integrator"])
    assert client.post(f"{session}/file", as_csv(later(0)))["outcome"]["decision"] == "accept"
    assert client.call("POST", f"{session}/file", as_csv(later(1))).status == 409


def test_one_session_at_a_time(daemon, customer):
    session = daemon.integrator.start("verify", customer, source="upload")
    body = {"kind": "verify", "customer": customer}
    assert daemon.teller.call("POST", "/v1/sessions", body).status == 409
    assert daemon.screen.call("POST", f"{session}/ink", as_csv(later(0))).status == 403
    assert daemon.teller.post(f"{session}/cancel")["state"] == "cancelled"
    assert daemon.integrator.call("POST", f"{session}/file", as_csv(later(0))).status == 409


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"{",
        b"\xff",
        b"[" * 100_000,
        b'{"kind": "verify", "customer": "\\ud800"}',
        {"kind": "verify"},
        {"kind": "verify", "customer": 7},
        {"kind": "verify", "customer": "a", "transacton": "T"},
        {"kind": "verify", "customer": "a" * 129},
        {"kind": "verify", "customer": "a", "transaction": "T\n"},
        {"kind": "verify", "customer": "a", "source": "file"},
    ],
    ids=itertools.count(),
)
def test_a_malformed_request_is_told_why(daemon, body):
    reply = daemon.integrator.call("POST", "/v1/sessions", body)
    assert (reply.status, reply.data["error"]) == (400, "bad-request")


@pytest.mark.parametrize("name", ["12/34", "a b?c#d%2F{e}", "../x", "Zoë 李", "<b>x</b>"])
def test_an_id_is_any_text(daemon, name):
    daemon.integrator.enroll(name)
    path = f"/v1/customers/{quote(name, safe='')}"
    assert daemon.teller.get(path)["id"] == name
    assert daemon.teller.get(f"/v1/customers?search={quote(name[1:].upper())}") == [name]
    daemon.teller.ok("DELETE", path)
    assert daemon.teller.call("GET", path).status == 404


def test_erasing_a_customer_ends_and_forgets_their_session(daemon, customer):
    session = daemon.integrator.start("verify", customer)
    daemon.teller.ok("DELETE", f"/v1/customers/{customer}")
    assert daemon.integrator.call("GET", session).status == 404


def test_an_erasure_by_another_process_forgets_ended_sessions(daemon, customer, penproof):
    session = daemon.integrator.start("verify", customer, source="upload")
    daemon.integrator.post(f"{session}/file", as_csv(later(0)))
    assert penproof("erase", customer).status == 0
    until(lambda: daemon.integrator.call("GET", session).status == 404)
    assert customer not in str(next(daemon.events("teller")))


def test_the_command_line_and_the_daemon_share_one_lockout(daemon, customer, penproof, files):
    always(daemon.state, "reject")
    for number in range(3):
        daemon.integrator.verify(customer, later(number))
    assert [penproof("verify", customer, file).status for file in files.later[3:6]] == [1, 1, 4]
    assert daemon.integrator.verify(customer, later(6))["decision"] == "locked"


def test_a_broken_new_bundle_leaves_the_old_one_serving(daemon, customer):
    working = always(daemon.state, "accept")
    assert daemon.teller.get("/v1/health")["bundle_version"] == working
    ledger = daemon.state / "fleet" / "ledger.json"
    ledger.write_text(ledger.read_text().replace(working, "missing"))
    assert daemon.integrator.verify(customer, later(0))["decision"] == "accept"
    health = daemon.teller.get("/v1/health")
    assert (health["healthy"], health["bundle_version"]) == (False, working)
    always(daemon.state, "accept")
    assert daemon.teller.get("/v1/health")["healthy"]


def test_metrics_count_outcomes(daemon, customer, penproof):
    monitor = daemon.client(
        penproof("credential", "add", "nagios", "--role", "monitor").out.strip()
    )

    def accepts():
        text = monitor.call("GET", "/metrics").text
        return float(re.search(r'penproof_sessions_total{outcome="accept"} (\S+)', text)[1])

    always(daemon.state, "accept")
    before = accepts()
    daemon.integrator.verify(customer, later(0))
    assert accepts() == before + 1

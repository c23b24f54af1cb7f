import csv
import io
import os
import re
import subprocess
import sys

import numpy as np
import pytest

from edge import Verifier, read_signature
from edge.store.store import Store
from firmware_bridge import Signature
from rigs.daemons import on_pad
from rigs.kiosks import PENPROOF, always, as_csv, later, references, request

HEADER = "t_s,x_mm,y_mm,stroke\n"


def refused(ran, cause):
    return (ran.status, ran.out, ran.err.count("\n")) == (2, "", 1) and cause in ran.err


def contents(state):
    with Store.open(state) as store:
        tables = ("facts", "keys", "customers", "records", "referrals", "audit")
        return [list(store.database.rows(f"SELECT * FROM {table}")) for table in tables]


def test_the_command_scores_as_the_library_does(penproof, files):
    assert penproof("enroll", "ada", *files.references).status == 0
    verifier = Verifier.load()
    template = verifier.enroll(map(read_signature, files.references))
    expected = verifier.verify(template, read_signature(files.later[0]))
    facts = penproof("verify", "ada", "--json", files.later[0]).data
    assert (facts["decision"], facts["score"]) == (expected.decision, pytest.approx(expected.score))


def test_each_outcome_has_its_exit_status(penproof, kiosk, state, files):
    statuses = []
    for outcome, file in zip(
        ["accept", "refer", *["reject"] * 4, "accept"], files.later, strict=False
    ):
        always(state, outcome)
        statuses.append(penproof("verify", "ada", file).status)
    assert statuses == [0, 3, 1, 1, 1, 1, 4]
    assert penproof("unlock", "ada").status == 0
    assert penproof("verify", "ada", files.later[6]).status == 0


def an_hour_of_ink():
    t = np.arange(0, 3600, 0.1)
    return as_csv(Signature(t, 30 * np.sin(t), 10 * np.sin(3 * t), np.array([0]), "mm"))


@pytest.mark.parametrize(
    "content",
    [
        lambda: b"",
        lambda: as_csv(later(0))[:70],
        lambda: HEADER.encode() + b"".join(b"%d,nan,1,1\n" % n for n in range(50)),
        lambda: HEADER.encode() + b"0,5,5,1\n",
        lambda: bytes(range(256)) * 10,
        an_hour_of_ink,
    ],
    ids=["empty", "truncated", "NaN", "dot", "binary", "an hour"],
)
def test_bad_ink_is_refused_and_changes_nothing(penproof, kiosk, state, files, tmp_path, content):
    always(state, "accept")
    kiosk.keep_house()
    (bad := tmp_path / "bad.csv").write_bytes(content())
    before = contents(state)
    assert refused(penproof("verify", "ada", bad), "penproof: ")
    assert refused(penproof("enroll", "bob", *files.references[:4], bad), "bad.csv")
    assert refused(penproof("enroll", "ada", "--replace", bad, *files.references[:4]), "bad.csv")
    assert contents(state) == before


def test_bad_requests_are_refused_and_change_nothing(penproof, kiosk, state, files):
    before = contents(state)
    for words, cause in [
        (["verify", "bob", files.later[0]], "unknown customer ID 'bob'"),
        (["erase", "bob"], "unknown customer ID 'bob'"),
        (["unlock", "bob"], "unknown customer ID 'bob'"),
        (["verify", "ada", "missing.csv"], "missing.csv"),
        (["verify", "ada"], "files or --device"),
        (["enroll", "bob", *files.references[:2]], "3 to 12 references, not 2"),
        (["enroll", "ada", *files.references], "enrolled already"),
        (["enroll", "", *files.references], "1 to 128 characters"),
        (["enroll", "ada\n", *files.references], "printable"),
        (["enroll", "\udcff", *files.references], "printable"),
        (["settle", 10**30, "accept"], "no open referral"),
    ]:
        assert refused(penproof(*words), cause), words
    assert contents(state) == before


def test_only_enrolling_makes_a_store(penproof, state, files):
    assert refused(penproof("verify", "ada", files.later[0]), "there is no store")
    facts = penproof("status", "--json").data
    assert (facts["customers"], facts["healthy"], facts["calibrated"]) == (0, False, False)
    assert facts["bundle_version"] == Verifier.load().bundle.manifest.version
    assert not state.exists()


def test_the_state_is_for_its_owner_alone(penproof, state, files):
    state.mkdir(mode=0o755)
    penproof("enroll", "ada", *files.references)
    penproof("erase", "ada")
    assert {path.stat().st_mode & 0o077 for path in (state, *state.iterdir())} == {0}


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("[policy]\nupdate_template = false", "unknown field `update_template` - at `policy`"),
        ("[service]\nport = 'eighty'", "service.port"),
        ("[pen]\ndevice = 'wacom'", "device 'wacom'"),
        ("operating_point = 'lax'", "no operating point 'lax'"),
        ("[policy", "penproof.toml"),
    ],
)
def test_a_wrong_setting_is_named(penproof, kiosk, state, files, settings, cause):
    (state / "penproof.toml").write_text(settings)
    assert refused(penproof("verify", "ada", files.later[0]), cause)


def test_the_export_keeps_formulas_as_text(penproof, kiosk):
    kiosk.enroll(request("=1+1", transaction='@a,"b"'), references())
    rows = list(csv.DictReader(io.StringIO(penproof("audit", "--csv").out)))
    assert (rows[1]["customer"], rows[1]["transaction"]) == ("'=1+1", '\'@a,"b"')
    exported = penproof("audit", "--json", "--customer", "=1+1").data
    assert [entry["customer"] for entry in exported["entries"]] == ["=1+1"]
    assert exported["head"]["hash"] == rows[1]["hash"]
    assert rows[1]["previous"] == rows[0]["hash"]


def test_credentials_are_added_rotated_and_removed(penproof, kiosk):
    first = penproof("credential", "add", "counter2").out
    assert penproof("credential", "show", "counter2").out == first
    assert refused(penproof("credential", "add", "counter2"), "already")
    assert penproof("credential", "rotate", "counter2").out != first
    assert penproof("credential", "remove", "teller").status == 0
    roles = {"screen": "screen", "integrator": "integrator", "counter2": "teller"}
    assert penproof("credential", "list", "--json").data == roles


def test_enrol_and_verify_from_a_tablet(kiosk, state, pad):
    always(state, "accept")
    (state / "penproof.toml").write_text(on_pad(pad, pause_s=1.0))
    for command, signatures in (("enroll", references()), ("verify", [later(0)])):
        words = [PENPROOF, command, "bob", "--device", "--state", state]
        with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as process:
            for signature in signatures:
                assert process.stderr.readline().startswith("Sign on")
                pad.sign(signature, paced=False)
        assert process.returncode == 0
    assert kiosk.record("bob").enrolments[0].source == "tablet"


def test_verify_loads_no_web_server(kiosk, state, files):
    script = "import sys, edge.commands as c; c.main(sys.argv[1:]); print(*sys.modules)"
    words = [sys.executable, "-c", script, "verify", "ada", files.later[0], "--state", state]
    loaded = set(subprocess.run(words, capture_output=True, text=True).stdout.split())
    assert "onnxruntime" in loaded
    assert not loaded & {"aiohttp", "asyncio", "evdev", "tuf", "sklearn", "scipy"}


def test_with_no_terminal_the_demo_plays_and_leaves_nothing(tmp_path):
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    ran = subprocess.run([PENPROOF, "demo"], capture_output=True, text=True, env=environment)
    assert ran.returncode == 0, ran.stderr
    outcomes = re.findall(r"(\w+) +score", ran.stdout)
    genuine, forger, stranger, recording = outcomes
    assert (genuine, stranger, recording) == ("accept", "reject", "reject")
    assert forger != "accept"
    assert not list(tmp_path.iterdir())

"""No fault gives an accept, a reject, a weaker threshold or a false "healthy"."""

import csv
import io
import resource
import shutil
import socket
import subprocess
import threading
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from edge.errors import StoreError
from edge.kiosk.kiosk import Kiosk
from edge.service.connections import MAX_CONNECTIONS, MAX_STRANGERS
from edge.store import database
from edge.store.locks import FileLock
from edge.store.store import RECORDS_AT_ONCE, Store
from rigs.bundles import small_bundle, write_copy
from rigs.daemons import UPLOADS, Daemon
from rigs.kiosks import PENPROOF, always, flip_byte, later, references, request


def events(kiosk):
    return [entry.event for entry in kiosk.store.audit.entries()]


@pytest.mark.parametrize("fault", ["damaged", "missing", "no folder"])
def test_a_lost_ledger_never_lets_the_starter_stand_in(bank, office, tmp_path, files, fault):
    north, fleet = bank.north, bank.north.state / "fleet"
    north.enroll(request(), references())
    if fault == "no folder":
        shutil.rmtree(fleet)
        bank.run(north, "trust", office.repo / "root.json")
    elif fault == "missing":
        (fleet / "ledger.json").unlink()
    else:
        (fleet / "ledger.json").write_text("{")
    bundles = list(fleet.glob("bundles/*"))
    (empty := tmp_path / "empty").mkdir()
    assert bank.run(north, "update", empty).status == 2
    assert list(fleet.glob("bundles/*")) == bundles
    assert bank.run(north, "verify", "ada", files.later[0]).status == 2
    assert bank.run(north, "status", "--json").data["healthy"] is False
    assert bank.run(north, "update", office.repo).status == 0
    assert bank.run(north, "verify", "ada", files.later[0]).status == 0


def test_a_withdrawn_bundle_is_not_the_last_good_one(bank, office, tmp_path):
    for folder in (write_copy(tmp_path / "bad", small_bundle(), "bad"), tmp_path / "lenient"):
        office.publish(folder)
        assert bank.run(bank.north, "update", office.repo).status == 0
    bank.run(bank.north, "rollback")
    assert bank.run(bank.north, "status", "--json").data["bundle_version"] != "bad"


def test_a_bundle_whose_scores_an_upgrade_changed_is_not_served(
    kiosk, penproof, files, monkeypatch
):
    monkeypatch.setattr("edge.scoring.model.Model.score", lambda *_: 50.0)
    assert "fails its self-test" in penproof("verify", "ada", files.later[0]).err
    assert penproof("status", "--json").data["healthy"] is False


def test_a_damaged_or_outdated_template_is_made_anew(kiosk):
    kiosk.prepare("ada")
    flip_byte(kiosk.store.database, "records", "kind = 'template'")
    verifier = kiosk.verifier.get()
    for number in range(2):
        template = verifier.enroll(kiosk.record("ada").enrolments[0].signatures())
        wanted = verifier.verify(template, later(number))
        assert kiosk.verify(request(), later(number)).score == pytest.approx(wanted.score)
        kiosk.vault("ada").write("template", {"bundle": verifier.bundle.digest, "packed": b"old"})


@pytest.mark.parametrize("words", [["-h", "f.csv"], ["--he", "f.csv"], ["ada", "-h"], ["--he"]])
def test_a_name_that_looks_like_help_is_no_accept(penproof, words):
    with pytest.raises(SystemExit) as stop:
        penproof("verify", *words)
    assert stop.value.code == 2


@pytest.mark.parametrize("words", [[], ["verify"], ["credential", "add"], ["key", "show"]])
def test_plain_help_is_a_success(words):
    assert subprocess.run([PENPROOF, *words, "--help"], capture_output=True).returncode == 0


@pytest.mark.system
def test_running_out_of_memory_is_no_reject(kiosk, state, files):
    always(state, "refer")
    statuses = set()
    for number, megabytes in enumerate(range(30, 500, 15)):
        limit = f'ulimit -v {megabytes * 1000}; exec "$@"'
        command = [PENPROOF, "verify", "ada", files.later[number % 8], "--state", state]
        status = subprocess.run(["sh", "-c", limit, "sh", *command], capture_output=True).returncode
        statuses.add(status)
        if status == 3:
            break
    assert 2 in statuses
    assert not statuses & {0, 1}


def test_the_exit_status_is_true_to_the_store_when_the_output_fails(kiosk, state, files):
    always(state, "accept")

    def to_full_disk(*words):
        with Path("/dev/full").open("w") as full:
            return subprocess.run([PENPROOF, *words, "--state", state], stdout=full, stderr=full)

    transaction = "--transaction", "TX-1"
    for event, *words in (
        ("verified", "verify", "ada", files.later[0], *transaction),
        ("hold-placed", "hold", "ada", *transaction, "--reason", "A complaint"),
        ("backed-up", "backup", state.parent / "backup"),
    ):
        assert (to_full_disk(*words).returncode, events(kiosk)[-1]) == (0, event)
    assert to_full_disk("audit", "--csv").returncode == 2


def test_an_erasure_that_failed_does_not_happen_at_the_next_restore(kiosk, penproof, tmp_path):
    penproof("backup", tmp_path / "backup")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (4096, limits[1]))
    try:
        with pytest.raises(StoreError, match="full"):
            kiosk.erase("ada", actor="test")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    kiosk.store.database.close()
    (kiosk.state / "kiosk.db").unlink()
    assert penproof("restore", tmp_path / "backup", "--json").data["restored"] == 1


def test_a_mistyped_folder_is_not_healthy(penproof, tmp_path):
    for folder in (tmp_path, tmp_path / "nowhere"):
        assert "no store" in penproof("status", "--json", "--state", folder).data["problems"][0]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        *((f"4071{chr(code)}", f"U+{code:04X}") for code in (0xFE0F, 0x34F, 0x3164, 0xE0100)),
        ("4071\u200b", "printable"),
        ("\uff14\uff10\uff17\uff11", "'4071' is enrolled already"),
        ("\u0664\u0660\u0667\u0661", "'4071' is enrolled already"),
    ],
)
def test_no_second_customer_looks_like_the_first(kiosk, penproof, files, name, cause):
    kiosk.enroll(request("4071"), references())
    assert cause in penproof("enroll", name, "--replace", *files.references).err


@pytest.mark.parametrize("separator", ",;\t")
def test_no_cell_of_the_log_is_a_formula_under_any_separator(kiosk, penproof, separator):
    kiosk.enroll(request("x;=1+1;", transaction='y,"@SUM(1); -2'), references())
    rows = csv.reader(io.StringIO(penproof("audit", "--csv").out), delimiter=separator)
    assert not [c for row in rows for c in row if c.strip(' "').startswith(("=", "+", "-", "@"))]


def test_showing_a_secret_and_changing_the_operating_point_are_logged(kiosk, state, penproof):
    penproof("key", "show")
    (state / "penproof.toml").write_text('operating_point = "strict"')
    with Kiosk(state) as restarted:
        restarted.keep_house()
    logged = [(entry.event, entry.detail) for entry in kiosk.store.audit.entries(start=2)]
    assert logged == [("key-shown", ""), ("operating-point-changed", "from standard to strict")]


def test_idle_connections_shut_nobody_out(kiosk, state):
    with Daemon(state, UPLOADS) as daemon, ExitStack() as stack:
        resource.prlimit(daemon.process.pid, resource.RLIMIT_NOFILE, (200, 200))
        daemon.teller.get("/v1/me")
        for _ in range(5 * MAX_STRANGERS):
            stack.enter_context(socket.create_connection(("127.0.0.1", daemon.ports[0])))
        assert daemon.teller.get("/v1/me")["role"] == "teller"  # over its old connection
        assert daemon.integrator.verify("ada", later(0))["sequence"]
        assert "Traceback" not in daemon.log


def test_a_caller_that_never_hangs_up_shuts_nobody_out(kiosk, state):
    with Daemon(state, UPLOADS) as daemon:
        for _ in range(MAX_CONNECTIONS + 5):
            assert daemon.client(daemon.tokens["integrator"]).get("/v1/me")["role"] == "integrator"


def test_no_checkpoint_runs_beside_a_write(kiosk, state, monkeypatch):
    """That race is SQLite's WAL-reset bug. Each of the two must wait for the one lock."""
    monkeypatch.setattr(database, "BUSY_TIMEOUT_S", 0.02)
    store = kiosk.store
    store.database.note_scrub_due()
    with closing(FileLock(state, "write")) as another_process:
        assert another_process.take("turn")
        for work in (store.database.checkpoint, store.database.scrub, store.clock.tick):
            with pytest.raises(StoreError, match="busy"):
                work()


def test_a_long_job_lets_a_waiting_writer_in_after_one_transaction(kiosk, state):
    waiter = threading.Thread(target=kiosk.unlock, args=["ada"], kwargs={"actor": "test"})

    def work(number):
        store.audit.append("step", actor="test")
        if number == 0:
            waiter.start()
            with closing(FileLock(state, "queue")) as queue:
                while queue.take("turn"):  # until the waiter stands in it
                    queue.release()
                    waiter.join(0.005)

    with Store.open(state) as store:
        store.in_short_transactions(range(2 * RECORDS_AT_ONCE), work)
    waiter.join()
    assert events(kiosk).index("unlocked") == 1 + RECORDS_AT_ONCE

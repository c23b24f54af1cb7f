"""Whatever the first release stored opens whole."""

import io
import shutil
import sqlite3
from contextlib import closing

import pytest

from edge import Template, Verifier, read_signature
from edge.bundle import STARTER
from edge.kiosk.judging import REPLAY
from edge.kiosk.kiosk import Kiosk
from edge.store.credentials import Credentials
from rigs.first_release import FACTS, MADE
from rigs.kiosks import request
from tests.kiosk.conftest import penproof  # noqa: F401
from trainer.fleet.keys import Keys
from trainer.fleet.office import HeadOffice


def ink(name):
    return read_signature(MADE / "ink" / f"{name}.csv")


@pytest.fixture
def old(tmp_path):
    return shutil.copytree(MADE, tmp_path / "old")


@pytest.fixture
def run(old, penproof):  # noqa: F811
    return lambda at, *words: penproof(*words, "--state", old / at)


def assert_whole(state):
    with Kiosk(state) as kiosk:
        assert sorted(kiosk.store.customers.ids()) == ["ada", "bob", "cy"]
        for name, probe in (("ada", "ada-5"), ("cy", "cy-3")):
            score = kiosk.verify(request(name), ink(probe)).score
            assert score == pytest.approx(FACTS[f"{name}_score"], abs=1e-3)
        assert kiosk.verify(request(), ink("ada-3")).reasons == (REPLAY,)
        kiosk.store.audit.check()


def test_a_state_folder_opens_whole(old, run, caplog):
    facts = run("north", "status", "--json").data
    assert "upgrading kiosk.db" in caplog.text
    assert facts["healthy"]
    assert (facts["bundle_version"], facts["operating_point"]) == ("bank-1", "strict")
    assert run("north", "audit", "--json").data["head"] == FACTS["audit_head"]
    assert run("north", "audit", "--receipt", old / "receipt.txt").status == 0
    with Kiosk(old / "north") as kiosk:
        assert Credentials(kiosk.store).holder(FACTS["token"]).name == "counter-2"
        assert (kiosk.lockout("bob").failures, len(kiosk.record("ada").spent)) == (1, 1)
        assert kiosk.settle(FACTS["referral"], genuine=True, actor="test").template_updated
    assert_whole(old / "north")


def test_packs_open_in_either_order_and_agree_with_the_upgraded_sender(old, run):
    assert run("south", "import", old / "before-erasure.pack", "--json").data["added"] == 4
    assert run("south", "import", old / "north.pack", "--json").data["named"] == {"erased": ["eve"]}
    assert run("south", "import", old / "before-erasure.pack", "--json").data["barred"] == 1
    run("north", "export", old / "new.pack")
    assert run("south", "import", old / "new.pack", "--json").data["named"] == {}
    assert_whole(old / "south")


@pytest.mark.parametrize("lost", ["never", "before the upgrade", "after the upgrade"])
def test_a_backup_opens_and_the_erased_stay_erased(old, run, lost):
    if lost == "after the upgrade":
        run("north", "status")
    if lost != "never":
        (old / "north/kiosk.db").unlink()
    counts = run("north", "restore", old / "north.backup", "--json").data
    assert (counts["erased"], counts["restored"] + counts["kept"]) == (1, 3)
    assert_whole(old / "north")


def test_a_backup_on_a_new_card_says_what_it_lacks(old, run, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO((old / "north/store.key").read_text()))
    run("card", "key", "recover")
    assert "holds no settings" in run("card", "restore", old / "north.backup").err
    assert run("card", "status", "--json").data["behind"]


@pytest.mark.parametrize("remedy", ["restore", "erase"])
def test_a_damaged_customer_does_not_stop_the_upgrade(old, run, remedy):
    with closing(sqlite3.connect(old / "north/kiosk.db")) as raw, raw:
        raw.execute("UPDATE records SET sealed = x'00' WHERE kind = 'references' AND pseudonym = 3")
    assert run("north", "customers", "--json").data["damaged"] == ["bob"]
    assert run("north", remedy, old / "north.backup" if remedy == "restore" else "bob").status == 0
    facts = run("north", "status", "--json").data
    assert (facts["healthy"], facts["customers"]) == (True, 3 if remedy == "restore" else 2)


def test_the_repository_takes_a_new_release_and_the_old_one_rolls_back(old, run):
    assert run("south", "update", old / "repo", "--json").data["outcome"] == "current"
    HeadOffice(old / "repo", Keys(old / "keys")).publish(STARTER)
    assert run("south", "update", old / "repo", "--json").data["release"] == 2
    assert run("south", "rollback", "--json").data["bundle_version"] == "bank-1"


def test_a_bundle_a_template_and_a_receipt_open(old, run, penproof):  # noqa: F811
    verifier = Verifier.load(old / "bundle")
    verifier.self_test()
    template = Template.from_bytes((old / "cy.template").read_bytes())
    assert verifier.verify(template, ink("cy-3")).score == pytest.approx(
        FACTS["cy_score"], abs=1e-3
    )
    key = run("north", "identity").out.strip()
    claims = penproof("check-receipt", old / "receipt.txt", "--key", key, "--json").data
    assert (claims["customer"], claims["decision"]) == ("ada", "accept")

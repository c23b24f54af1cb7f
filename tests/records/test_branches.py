"""What two branches do to one customer, through the commands that tellers use."""

import pytest

from edge.errors import Conflict, NotFound
from edge.kiosk.judging import IN_CONFLICT, REPLAY
from edge.policy.ink import Ink
from edge.policy.records import Record
from rigs.daemons import UPLOADS, Daemon
from rigs.kiosks import always, later, references, request

CUSTOMER, IMPOSTOR = references()[:4], references()[1:]


def enrol(kiosk, inks=CUSTOMER):
    kiosk.enroll(request(), inks, replacing=True)


def sign(kiosk, number):
    return kiosk.verify(request(), later(number))


def held(kiosk):
    return {each.references for each in kiosk.record("ada").enrolments}


def packed(*enrolments):
    return {tuple(map(Ink.of, inks)) for inks in enrolments}


def test_enrolling_twice_does_not_outrank_another_branch(bank):
    north, south = bank.north, bank.south
    enrol(north, IMPOSTOR)
    enrol(north, IMPOSTOR)
    enrol(south)
    ran = bank.run(south, "import", bank.export(north))
    assert "conflict: ada" in ran.out
    assert held(south) == packed(CUSTOMER, IMPOSTOR)
    outcome = sign(south, 0)
    assert (outcome.decision, outcome.reasons) == ("refer", (IN_CONFLICT,))
    with pytest.raises(Conflict):
        south.settle(outcome.sequence, genuine=True, actor="test")
    assert bank.run(south, "status", "--json").data["conflicts"] == 1
    assert bank.run(south, "customers", "--json").data["conflicts"] == ["ada"]

    listed = bank.run(south, "customers", "ada", "--json").data["enrolments"]
    (own,) = [each["id"] for each in listed if each["kiosk"] == south.store.identity.id]
    assert bank.run(south, "choose", "ada", own).status == 0
    assert "not in conflict" in bank.run(south, "choose", "ada", own).err
    assert bank.send(south, north)["named"] == {"replaced": ["ada"]}
    assert held(north) == packed(CUSTOMER)
    assert sign(north, 1).decision == "accept"
    assert north.verify(request(), IMPOSTOR[-1]).reasons == (REPLAY,)


def test_opposite_rulings_are_a_conflict_again_and_like_ones_are_not(bank):
    enrol(bank.north, IMPOSTOR)
    enrol(bank.south)
    for picks, conflict in (((0, 1), True), ((0, 0), False)):
        bank.send(bank.north, bank.south)
        bank.send(bank.south, bank.north)
        for kiosk, pick in zip((bank.north, bank.south), picks, strict=True):
            kiosk.choose("ada", kiosk.record("ada").candidates[pick].id, actor="test")
        bank.send(bank.north, bank.south)
        assert bank.south.record("ada").in_conflict == conflict


def test_an_erasure_and_a_re_enrolment_that_missed_each_other_are_a_conflict(bank):
    north, south = bank.north, bank.south
    enrol(north)
    bank.send(north, south)
    north.erase("ada", actor="test")
    enrol(north, IMPOSTOR)
    south.erase("ada", actor="test")
    packs = bank.export(north), bank.export(south)
    for number, (kiosk, pack) in enumerate(zip((south, north), packs, strict=True)):
        assert bank.run(kiosk, "import", pack, "--json").data["conflicts"] == ["ada"]
        assert (sign(kiosk, number).decision, held(kiosk)) == ("refer", packed(IMPOSTOR))
    south.erase("ada", actor="test")
    assert bank.send(south, north)["named"] == {"erased": ["ada"]}


def test_an_erasure_that_arrives_with_a_new_enrolment_still_destroys_the_old_key(bank):
    enrol(bank.north)
    bank.send(bank.north, bank.south)
    bank.south.verify(request(transaction="loan"), later(0))
    bank.north.erase("ada", actor="test")
    enrol(bank.north, IMPOSTOR)
    assert bank.send(bank.north, bank.south)["named"] == {"replaced": ["ada"]}
    assert "loan" not in [entry.transaction for entry in bank.south.store.audit.entries()]
    assert not bank.south.record("ada").spent


def test_a_restore_does_not_delete_a_live_customer(bank, tmp_path):
    north, south = bank.north, bank.south
    enrol(south)
    south.erase("ada", actor="test")
    enrol(south)
    enrol(north, IMPOSTOR)
    enrol(north, IMPOSTOR)
    north.erase("ada", actor="test")
    bank.send(north, south)
    bank.run(south, "backup", tmp_path / "backup")
    assert bank.run(south, "restore", tmp_path / "backup", "--json").data["kept"] == 1
    assert held(south) == packed(CUSTOMER)


def test_an_undo_travels_and_takes_what_the_forgery_let_in(bank):
    enrol(bank.north)
    assert sign(bank.north, 0).template_updated
    bank.send(bank.north, bank.south)
    assert sign(bank.south, 1).template_updated
    bank.north.undo_updates("ada", actor="test")
    assert bank.send(bank.north, bank.south)["updated"] == 1
    assert bank.south.record("ada").enrolments[0].updates == ()


def test_a_spent_signature_is_spent_everywhere_even_after_a_re_enrolment_elsewhere(bank):
    enrol(bank.north)
    bank.send(bank.north, bank.south)
    assert sign(bank.north, 0).decision == "accept"
    enrol(bank.south, IMPOSTOR)
    bank.send(bank.north, bank.south)
    for old in (later(0), CUSTOMER[0]):
        assert bank.south.verify(request(), old).reasons == (REPLAY,)


def test_a_referral_dies_with_the_enrolment_that_it_was_judged_against(bank):
    enrol(bank.north)
    bank.send(bank.north, bank.south)
    always(bank.south.state, "refer")
    number = sign(bank.south, 0).sequence
    enrol(bank.north, IMPOSTOR)
    bank.send(bank.north, bank.south)
    with pytest.raises(NotFound):
        bank.south.settle(number, genuine=True, actor="test")
    dropped = [e for e in bank.south.store.audit.entries() if e.event == "referrals-dropped"]
    assert [(e.customer, e.detail) for e in dropped] == [("ada", str(number))]


def test_a_teller_sees_a_conflict_over_http_and_only_the_first_ruling_counts(bank):
    enrol(bank.north, IMPOSTOR)
    enrol(bank.south)
    with Daemon(bank.south.state, UPLOADS) as daemon:
        bank.send(bank.north, bank.south)
        teller = daemon.teller
        assert teller.get("/v1/conflicts") == ["ada"]
        assert "penproof_conflicts 1.0" in teller.call("GET", "/metrics").text
        assert daemon.integrator.verify("ada", later(0))["decision"] == "refer"
        shown = teller.get("/v1/conflicts/ada")["enrolments"]
        assert [len(each["references"]) for each in shown] == [4, 4]
        path = "/v1/conflicts/ada/choose"
        rulings = [teller.call("POST", path, {"enrolment": each["id"]}) for each in shown]
        assert [reply.status for reply in rulings] == [204, 409]
        assert daemon.integrator.verify("ada", later(1))["decision"] == "accept"


def test_traces_reach_a_branch_that_has_no_enrolment_for_them_yet(bank):
    north, south = bank.north, bank.south
    enrol(north)
    assert sign(north, 0).decision == "accept"
    # As after a restore, when the enrolment that replaced this one was lost with the database.
    record = north.record("ada")
    north.store.merge(Record(record.digest, superseded=record.known), actor="test")
    bank.send(north, south)
    status = bank.run(south, "status", "--json").data
    assert (status["customers"], status["problems"]) == (0, [])
    with pytest.raises(NotFound):
        south.vault("ada")

    enrol(south, IMPOSTOR)
    assert sign(south, 0).reasons == (REPLAY,)
    assert sign(south, 1).decision == "accept"
    assert bank.run(south, "customers", "--json").data["customers"] == ["ada"]

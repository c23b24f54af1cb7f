"""Head office and three kiosks through a week, by sticks alone."""

import shutil

import msgspec

from edge.fleet.field_report import ErasureConfirmation
from edge.fleet.layout import read_contents
from edge.fleet.notes import SignedNote, check_note
from edge.kiosk.judging import BEHIND, IN_CONFLICT
from rigs.bundles import write_copy
from tests.fleet.branches import references

REGULARS = range(20, 32)


def test_a_week_by_sticks(bank, tmp_path):
    north, south, east = bank.branches
    # The tests of scoring judge the bundle. Here it accepts anybody, or refers everybody.
    bank.office.publish(write_copy(tmp_path / "good", None, "good", (-1e9, -1e9, 1e9)))
    bad = write_copy(tmp_path / "bad", None, "bad", (-1e9, 1e9, 1e9))
    bank.sync()

    # Monday: Ada enrols in the north. Two branches each enrol somebody as Bob.
    north.enroll("ada", 1)
    north.enroll("bob", 2)
    south.enroll("bob", 3)
    east.enroll("cy", 4)
    for seed in REGULARS:
        north.enroll(f"regular-{seed}", seed)
    assert bank.round_trip()["south"]["conflicts"] == ["bob"]
    assert not list(tmp_path.glob("*-stick/**/to-office.pack"))

    # Tuesday: Ada signs in the south. Bob is not accepted until a teller there has ruled.
    assert bank.plug_in(south)["taken"] == 3 + len(REGULARS)
    assert not list(bank.stick(south).rglob("to-kiosk.pack"))
    assert south.verify("ada", 1, take=5).decision == "accept"
    assert south.verify("bob", 2, take=5).reasons[0] == IN_CONFLICT
    bank.round_trip()
    assert [kiosk["conflicts"] for kiosk in bank.report()["kiosks"]] == [1, 1, 1]
    kept = next(e for e in south.get("bob").enrolments if e.references == references(2))
    assert south.run("choose", "bob", kept.id).status == 0
    # Ada's signature of this morning is spent everywhere.
    bank.round_trip()
    assert "replay" in north.verify("ada", 1, take=5).reasons[0]
    assert {north.verify(f"regular-{n}", n, take=5).decision for n in REGULARS} == {"accept"}

    # Wednesday: Cy is to be erased, and so is Di, whom head office has not heard of yet.
    # The east's stick is lost on the way.
    north.enroll("di", 5)
    bank.order_erasure("cy")
    bank.order_erasure("di")
    bank.sync()
    lost = bank.stick(east).rename(tmp_path / "in-the-van")
    bank.round_trip(north, south)
    assert north.get("cy") is north.get("di") is south.get("cy") is None
    assert (bank.order("cy")["confirmed"], bank.order("cy")["outstanding"]) == (
        ["north", "south"],
        ["east"],
    )
    assert bank.order("cy")["backups"] == [bank.backup(east).name]

    # Thursday: a new stick makes up for the lost one, which then turns up and does no harm.
    bank.new_stick(east)
    bank.round_trip()
    assert east.get("cy") is None
    assert east.references("bob") == north.references("bob") == {references(2)}
    before = east.records()
    assert east.run("exchange", lost).status == 0
    assert bank.command("sync", "--stick", lost).status == 0
    assert east.records() == before
    order = bank.order("cy")
    assert (order["outstanding"], order["backups"]) == ([], [])
    proof = msgspec.convert(order["confirmations"]["east"], SignedNote)
    signer, confirmation = check_note(
        proof, ErasureConfirmation, read_contents(bank.office.repo).roster
    )
    assert (signer.name, confirmation.order) == ("east", order["order"])
    assert bank.warnings() == []

    # Friday: the south's card dies. Its newest backup is from before it enrolled Eve.
    older = shutil.copy(bank.backup(south), tmp_path / "thursday.backup")
    south.enroll("eve", 6)
    bank.round_trip()
    south.lose_card(older)
    bank.round_trip()
    assert south.verify("ada", 1, take=6).reasons[0] == BEHIND
    bank.round_trip()
    assert south.verify("eve", 6, take=5).decision == "accept"
    assert bank.warnings() == [("audit", "south")]

    # Saturday: the north tries a release that turns its regulars away.
    bank.office.publish(bad)
    bank.sync(north)
    assert bank.plug_in(north)["updated"]
    assert {north.verify(f"regular-{n}", n, take=6).decision for n in REGULARS} == {"refer"}
    bank.round_trip(north)
    assert bank.warnings() == [("release", "Release 2"), ("audit", "south")]
    assert bank.command("fleet", "--out", tmp_path / "fleet.html").status == 0
    page = (tmp_path / "fleet.html").read_text()
    assert "turns more customers away" in page
    assert "regular" not in page

    # Sunday: head office goes back to the good bundle, and all agree with nothing left to send.
    bank.office.publish(tmp_path / "good")
    bank.sync()
    for _ in range(2):
        bank.round_trip()
    assert {(each["taken"], each["sent"]) for each in bank.round_trip().values()} == {(0, 0)}
    assert bank.agrees()
    assert {kiosk["bundle_version"] for kiosk in bank.report()["kiosks"]} == {"good"}
    assert bank.warnings() == [("audit", "south")]

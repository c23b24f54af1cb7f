"""What a kiosk counts, as its field report and its metrics show it, and whose receipt is whose."""

from prometheus_client.parser import text_string_to_metric_families

from edge.fleet.field_report import field_report
from edge.fleet.mailbox import Ticket
from edge.fleet.sources import Source
from edge.fleet.updating import update
from edge.kiosk.kiosk import Kiosk, Request
from edge.store.documents import encode
from edge.store.tallies import Counts
from firmware_bridge.synthetic import SyntheticWriter
from rigs.bundles import write_copy
from rigs.daemons import Daemon
from tests.fleet.branches import Branch
from tests.fleet.helpers import assert_refused


def test_the_report_and_the_metrics_count_the_same_by_release(branches, office, tmp_path):
    north = branches[0]
    north.enroll("ada-1815", 1)

    def serve(version, accept):
        office.publish(write_copy(tmp_path / version, None, version, (-1e9, accept, 1e9)))
        update(north.state, Source(office.repo))

    with Kiosk(north.state) as kiosk:

        def sign(take):
            return kiosk.verify(
                Request("ada-1815", "test", "tablet"), SyntheticWriter(1).sign(take=take)
            )

        serve("lenient", -1e9)
        score = sign(5).score
        sign(5)
        sign(6)
        serve("strict", 1e9)
        referrals = [sign(take).sequence for take in range(7, 13)]
        kiosk.settle(referrals[0], genuine=True, actor="test")
        kiosk.settle(referrals[1], genuine=False, actor="test")
        report = field_report(kiosk.store, Ticket("", (), {}, None), ())

    def total(release):
        return Counts.total(each.counts for each in report.tallies if each.release == release)

    lenient = {"accept": 2, "reject": 1, "replays": 1, "first_tries": 1, "first_try_accepts": 1}
    strict = {"refer": 5, "first_tries": 1, "lockouts": 1, "locked": 1}
    assert total(1).events == lenient
    assert total(2).events == strict | {"ruled_genuine": 1, "ruled_forged": 1}
    assert any(end - 0.5 < min(score, 12) <= end for end, _ in total(1).histogram())
    assert total(2).pad["sample_rate"].count == 5
    assert b"ada-1815" not in encode(report)

    with Daemon(north.state) as daemon:
        text = daemon.teller.call("GET", "/metrics").text
    samples = [each for family in text_string_to_metric_families(text) for each in family.samples]
    ours = [each for each in samples if each.labels.get("bundle") == "lenient"]
    assert {s.labels["event"]: s.value for s in ours if "event" in s.labels and s.value} == lenient
    assert [s.value for s in ours if s.labels.get("le") == "+Inf"] == [2]


def test_a_receipt_is_checked_by_the_roster(branches, office, kiosk_cli, office_cli, tmp_path):
    north = branches[0]
    north.enroll("ada", 1)
    (path := tmp_path / "receipt").write_text(receipt := north.verify("ada", 1, take=5).receipt)
    check = ("check-receipt", path, "--repo", office.repo, "--json")
    ran = kiosk_cli(*check)
    assert (ran.status, ran.facts["kiosk_name"], ran.facts["revoked"]) == (0, "north", False)
    assert f"north member {ran.facts['kiosk']}" in " ".join(
        office_cli("roster", "list", office.repo).out.split()
    )

    office.revoke_member("north")
    assert_refused(ran := kiosk_cli(*check), "north signed this receipt, but has been revoked")
    assert ran.facts["revoked"]
    path.write_text(receipt.rpartition(".")[0] + "." + "A" * 86)
    assert_refused(kiosk_cli(*check), "altered")
    stranger = Branch(tmp_path / "stranger", kiosk_cli)
    stranger.enroll("ada", 1)
    path.write_text(stranger.verify("ada", 1, take=5).receipt)
    assert_refused(kiosk_cli(*check), "has never held")

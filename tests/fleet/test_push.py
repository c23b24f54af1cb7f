"""Pushing to three kiosks, each behind a real sshd of its own on loopback."""

import getpass
import socket
import subprocess
import time
from pathlib import Path

import pytest

from edge.fleet.sources import Source
from edge.fleet.updating import roll_back, trust, update
from edge.store.store import Store
from edge.store.tallies import Counts
from tests.fleet.bank import Bank
from tests.fleet.branches import Branch
from tests.fleet.helpers import PENPROOF, assert_refused, served
from tests.prerequisites import require_program

NAMES = ("north", "south", "east")


class Sshd:
    """A kiosk's sshd. Its port is held from the start, so that a kiosk that is down refuses."""

    def __init__(self, folder, name):
        self.folder, self.name, self.state = folder, name, folder / name
        self.process = None
        self._held = socket.socket()
        self._held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._held.bind(("127.0.0.1", 0))
        self.port = self._held.getsockname()[1]

    def start(self):
        options = {
            "ListenAddress": f"127.0.0.1:{self.port}",
            "HostKey": self.folder / "host",
            "AuthorizedKeysFile": self.folder / "office.pub",
            "StrictModes": "no",
            "UsePAM": "yes" if getpass.getuser() == "root" else "no",
            "PidFile": "none",
            "SetEnv": f"PYTHONPATH={Path(__file__).parents[2]}",  # the checkout under test
            "ForceCommand": f"{PENPROOF} receive --state {self.state}",
        }
        command = [require_program("/usr/sbin/sshd"), "-D", "-e", "-f", "/dev/null"]
        self.process = subprocess.Popen([*command, *(f"-o{k}={v}" for k, v in options.items())])
        while self.process.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", self.port)) == 0:
                    return
            time.sleep(0.02)
        pytest.fail("sshd did not start")

    def stop(self):
        self._held.close()
        if self.process:
            self.process.terminate()
            self.process.wait()


@pytest.fixture
def kiosks(tmp_path, office, bundles):
    """Three kiosks on bundle one, none of them up yet. South is the canary."""
    for key in ("host", "office"):
        keygen = [require_program("ssh-keygen"), "-q", "-t", "ed25519", "-N", ""]
        subprocess.run([*keygen, "-f", tmp_path / key], check=True)
    if getpass.getuser() == "root":
        Path("/run/sshd").mkdir(exist_ok=True)
    (tmp_path / "known_hosts").write_text(f"kiosk {(tmp_path / 'host.pub').read_text()}")
    (tmp_path / "ssh_config").write_text(
        f"IdentityFile {tmp_path}/office\nIdentitiesOnly yes\nIdentityAgent none\n"
        f"UserKnownHostsFile {tmp_path}/known_hosts\nHostKeyAlias kiosk\n"
    )
    kiosks = [Sshd(tmp_path, name) for name in NAMES]
    (tmp_path / "kiosks.toml").write_text(
        "".join(
            f'[[kiosk]]\nname = "{kiosk.name}"\nhost = "ssh://127.0.0.1:{kiosk.port}"\n'
            + ("canary = true\n" if kiosk.name == "south" else "")
            for kiosk in kiosks
        )
    )
    office.publish(bundles["one"])
    for kiosk in kiosks:
        trust(kiosk.state, office.repo / "root.json")
        update(kiosk.state, Source(office.repo))
    office.publish(bundles["two"])
    yield kiosks
    for kiosk in kiosks:
        kiosk.stop()


@pytest.fixture
def push(tmp_path, office, office_cli):
    words = ("push", office.repo, tmp_path / "kiosks.toml", "--ssh-config", tmp_path / "ssh_config")
    return lambda *more: office_cli(*words, *more)


def outcomes(ran):
    return [(kiosk["kiosk"], kiosk["outcome"]) for kiosk in ran.facts["kiosks"]]


@pytest.mark.system
def test_a_second_push_reaches_the_kiosk_that_was_down(kiosks, push):
    north, south, east = kiosks
    north.start()
    south.start()
    ran = push("--json")
    assert_refused(ran, "1 of 3 kiosks are not done")
    assert outcomes(ran) == [("south", "updated"), ("north", "updated"), ("east", "unreachable")]
    assert [served(kiosk.state) for kiosk in kiosks] == ["two", "two", "one"]

    east.start()
    ran = push()
    assert ran.status == 0
    assert [" ".join(line.split()) for line in ran.out.splitlines()] == [
        "south current release 2, bundle two healthy",
        "north current release 2, bundle two healthy",
        "east updated release 2, bundle two healthy",
    ]
    assert served(east.state) == "two"


def is_down(canary, office):
    canary.stop()
    return "unreachable", "refused"


def refuses(canary, office):
    (canary.state / "fleet/trust.json").unlink()
    return "refused", "trusts no head office"


def is_unhealthy(canary, office):
    with Store.open(canary.state, create=True):
        (canary.state / "store.key").unlink()
    return "updated", "key is missing"


def rolled_it_back(canary, office):
    update(canary.state, Source(office.repo))
    roll_back(canary.state)
    return "rolled back", ""


@pytest.mark.system
@pytest.mark.parametrize("fault", [is_down, refuses, is_unhealthy, rolled_it_back])
def test_a_failed_canary_stops_the_push(kiosks, office, push, fault):
    north, south, east = kiosks
    for kiosk in kiosks:
        kiosk.start()
    outcome, problem = fault(south, office)
    ran = push("--json")
    assert_refused(ran, "a canary failed")
    assert outcomes(ran) == [("south", outcome), ("north", "waiting"), ("east", "waiting")]
    assert problem in " ".join(ran.facts["kiosks"][0]["problems"])
    assert served(north.state) == served(east.state) == "one"


@pytest.mark.parametrize(
    ("inventory", "reason"),
    [
        ("", "kiosk"),
        ('[[kiosk]]\nname = "a"\nhost = "-v"', "host"),
        ('[[kiosk]]\nname = "a"\nhost = "127.0.0.1"\ncannary = true', "cannary"),
        ('[[kiosk]]\nname = "a"\nhost = "127.0.0.1"\n' * 2, "more than once"),
    ],
)
def test_a_wrong_inventory_is_named(tmp_path, push, inventory, reason):
    (tmp_path / "kiosks.toml").write_text(inventory)
    assert_refused(push(), reason)


def count_first_tries(state, release, tries, accepted):
    with Store.open(state, create=True) as store:
        counts = Counts({"first_tries": tries, "first_try_accepts": accepted})
        store.tallies.add(release, "bundle", counts)


@pytest.mark.system
def test_the_rest_are_held_until_the_canary_looks_no_worse(kiosks, office, push):
    north, south, _ = kiosks
    for kiosk in kiosks:
        kiosk.start()
    count_first_tries(south.state, 1, 1000, 900)
    for tries, accepted, words in [(20, 18, "too few first tries"), (80, 55, "turns more")]:
        count_first_tries(south.state, 2, tries, accepted)
        ran = push("--hold", "--json")
        assert_refused(ran, "held at the canaries")
        assert outcomes(ran)[1:] == [("north", "held"), ("east", "held")]
        assert words in ran.facts["kiosks"][1]["problems"][0]
        assert (served(south.state), served(north.state)) == ("two", "one")
    count_first_tries(south.state, 2, 900, 830)
    assert push("--hold").status == 0
    assert served(north.state) == "two"


@pytest.mark.system
def test_a_release_as_bad_as_one_that_was_held_is_held_too(kiosks, office, bundles, push):
    north, south, _ = kiosks
    for kiosk in kiosks:
        kiosk.start()
    for release, accepted in [(1, 1800), (2, 1400), (3, 1400)]:
        count_first_tries(south.state, release, 2000, accepted)
    office.publish(bundles["three"])
    ran = push("--hold", "--json")
    assert "more customers away than release 1" in ran.facts["kiosks"][1]["problems"][0]
    assert (served(south.state), served(north.state)) == ("three", "one")


@pytest.mark.system
def test_a_push_mends_a_damaged_ledger(kiosks, push):
    for kiosk in kiosks:
        kiosk.start()
        (kiosk.state / "fleet/ledger.json").write_text("{")
    assert push().status == 0
    assert {served(kiosk.state) for kiosk in kiosks} == {"two"}


@pytest.mark.system
def test_one_sync_carries_changes_orders_reports_and_backups(kiosks, office, kiosk_cli, office_cli):
    folder = kiosks[0].folder
    north, south, _ = branches = [Branch(kiosk.state, kiosk_cli) for kiosk in kiosks]
    for branch in branches:
        office.add_member(branch.name, branch.identity)
    bank = Bank(folder, office, office_cli, branches)
    north.enroll("ada", 1)
    south.enroll("bob", 2)
    south.enroll("cy", 3)
    bank.order_erasure("cy")
    ssh = ("sync", "--inventory", folder / "kiosks.toml", "--ssh-config", folder / "ssh_config")
    kiosks[0].start()
    kiosks[1].start()
    assert_refused(ran := bank.command(*ssh), "east: ssh: connect")
    assert ran.out.count("; report") == 2, ran.out
    assert north.records() == south.records()
    assert south.get("ada") and north.get("bob") and not south.get("cy")
    assert (bank.order("cy")["outstanding"], bank.order("cy")["backups"]) == (["east"], [])
    assert served(north.state) == "two"

    # A dead card is brought up to date by one run.
    north.lose_card(bank.backup(north))
    kiosks[2].start()
    assert bank.command(*ssh).status == 0
    assert bank.agrees()
    assert not north.status()["behind"]
    assert not any((each / "scratch").exists() for each in (north.state, bank.store_folder))

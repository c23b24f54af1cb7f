"""A kiosk's bad days: an upgrade from the first release, a lost key stick, and a dead card."""

import json
import shutil
from pathlib import Path

from benchmarks.appliance.branch import CUSTOMER
from benchmarks.appliance.escapes import differs, picture
from benchmarks.appliance.machine import Machine, wait_for
from benchmarks.appliance.supplies import GENUINE, REFERENCES

WITHOUT_DESKTOP = "systemd.mask=lightdm.service"


def the_first_release_upgrades(machine: Machine, old: Path, new: Path) -> None:
    shutil.copy(old, machine.shared / "old.deb")
    shutil.copy(new, machine.shared / "penproof.deb")
    machine.power_on("key", kernel_options=WITHOUT_DESKTOP)
    machine.sh("dpkg --install /run/trial/old.deb && penproof-setup --key-on-card")
    machine.sh(f"cd /run/trial; penproof enroll {CUSTOMER} {'.csv '.join(REFERENCES)}.csv")
    machine.sh("dpkg --install /run/trial/penproof.deb && systemctl start penproof")
    assert "logs a user in" in machine.sh("penproof status", None)
    machine.sh("penproof-setup --key-on-stick")
    assert machine.sh("find / -xdev -name store.key; find /etc/xdg -name 'penproof*'") == ""
    assert _decision(machine, GENUINE[0]) == "accept"
    print("ok: a first-release kiosk upgrades, moves its key to a stick, and knows its customer")


def a_lost_key_stick_is_replaced(machine: Machine) -> None:
    code = machine.sh("penproof key show")
    machine.shut_down()
    machine.power_on(kernel_options="systemd.default_device_timeout_sec=30")
    wait_for(lambda: machine.sh("pgrep -f 'type=rendere[r]'", None), "the browser", 5)
    closed = picture(machine, "no-key")
    assert "closed.html" in machine.sh("pgrep --oldest --list-full chromium")
    machine.sh(f"echo {code} | penproof key recover", 2)
    assert machine.sh("find / -xdev -name store.key") == ""

    machine.make_stick("key", "SPARE")
    machine.plug_in("key")
    wait_for(lambda: machine.sh("blkid --label SPARE", None), "the spare stick")
    machine.sh(f"udevadm settle; echo {code} | penproof-setup --key-on-stick")
    assert _decision(machine, GENUINE[1]) == "accept"
    machine.wait_for_screen()
    assert differs(closed, picture(machine, "key-back"))
    print("ok: with no key it shows that it is closed; the recovery code and a new stick reopen it")


def a_dead_card_is_replaced(machine: Machine) -> None:
    identity = machine.sh("penproof identity")
    machine.sh("penproof backup /mnt/kioskkey/.backup && sync")  # somewhere off the card
    machine.cut_power()
    machine.insert_fresh_card()
    machine.power_on("key", kernel_options=WITHOUT_DESKTOP)
    machine.sh("dpkg --install /run/trial/penproof.deb")
    assert "add --restore" in machine.sh("penproof-setup --key-on-stick", 2)
    machine.sh("cp /mnt/kioskkey/.backup /root/backup")
    machine.sh("penproof-setup --key-on-stick --restore /root/backup && penproof caught-up")
    assert machine.sh("penproof identity") == identity
    assert _decision(machine, GENUINE[2]) == "accept"
    print("ok: a new card, the old key stick and a backup make the same kiosk again")


def _decision(machine: Machine, name: str) -> str:
    verify = f"penproof verify {CUSTOMER} /run/trial/{name}.csv --json"
    return json.loads(machine.sh(verify, None))["decision"]

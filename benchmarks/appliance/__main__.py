"""Boot a stand-in for Raspberry Pi OS, make it a kiosk, use it, try to escape, and cut its power.

The machine is an emulated x86 with no network card. This needs root, SVC2004, mmdebstrap,
qemu-system-x86, qemu-utils, dosfstools and mtools. Screenshots, some with real ink, stay in --out.
"""

import argparse
import shutil
from pathlib import Path

from benchmarks.appliance import branch, recovery
from benchmarks.appliance.escapes import nothing_is_reached
from benchmarks.appliance.machine import Machine
from benchmarks.appliance.pi_os import RELEASE, fresh_image
from benchmarks.appliance.power_cuts import cut_power_often
from benchmarks.appliance.supplies import FORGERIES, GENUINE, Supplies
from benchmarks.debian_roots import CACHE, add_package_options
from deploy.build import build


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.appliance", description=__doc__)
    add_package_options(parser)
    parser.add_argument("--cuts", type=int, default=8, help="power cuts (default 8)")
    instead = parser.add_mutually_exclusive_group().add_argument
    instead("--only-cuts", action="store_true", help="set up, then only cut the power")
    instead(
        "--upgrade-from",
        metavar="DEB",
        type=Path,
        help="instead: upgrade from this package of 0.1.0, then lose the key's stick and the card",
    )
    parser.add_argument("--kvm", action="store_true", help="much faster, where it works")
    parser.add_argument("--out", type=Path, default=CACHE, help="gains a folder last-run")
    args = parser.parse_args()

    image, folder = fresh_image(args.mirror), args.out.absolute() / "last-run"
    shutil.rmtree(folder, ignore_errors=True)
    machine = Machine(image, folder, "kvm" if args.kvm else "tcg")
    supplies = Supplies(machine)
    supplies.prepare()
    deb = args.deb or build(folder, RELEASE, "amd64", args.mirror, image.python)
    machine.insert_fresh_card()
    machine.make_stick("setup", "SETUP", deb, supplies.repo / "root.json")
    machine.make_stick("key", "NEW")
    machine.make_stick("ordinary", "HOLIDAY", Path(__file__))
    try:
        if args.upgrade_from:
            recovery.the_first_release_upgrades(machine, args.upgrade_from, deb)
            recovery.a_lost_key_stick_is_replaced(machine)
            recovery.a_dead_card_is_replaced(machine)
        elif args.only_cuts:
            branch.an_answer_file_alone_makes_a_kiosk(machine, supplies, deb)
            cut_power_often(machine, supplies, args.cuts)
        else:
            live_in_a_branch(machine, supplies)
            cut_power_often(machine, supplies, args.cuts)
            branch.set_up_can_be_undone(machine)
    except AssertionError:
        machine.screenshot("failure")
        print(machine.sh("journalctl --boot --lines=60 --no-pager", None))
        raise
    finally:
        machine.cut_power()
    print(f"PASSED. Look at the screenshots in {folder}")


def live_in_a_branch(machine, supplies):
    machine.power_on("setup", "key")
    branch.the_fresh_system_is_open(machine)
    branch.three_commands_make_a_kiosk(machine)

    branch.it_starts_on_the_signing_screen(machine)
    nothing_is_reached(machine, "first-start")
    branch.it_enrols(machine)
    branch.it_tells_genuine_from_forged(machine, GENUINE[0], FORGERIES[0])
    branch.a_finger_presses_cancel(machine)
    branch.the_couriers_stick_runs_by_itself(machine, supplies)
    branch.an_answer_file_mends_and_changes_it(machine)
    machine.shut_down()

    branch.it_starts_on_the_signing_screen(machine, two_displays=True)
    # Before the escapes, since coming back from a console might give the browser the keyboard.
    branch.an_administrator_gets_in(machine)
    nothing_is_reached(machine, "second-start")
    branch.it_tells_genuine_from_forged(machine, GENUINE[1], FORGERIES[1])
    branch.a_finger_presses_cancel(machine, turned=True)
    branch.the_daemon_reaches_only_listed_addresses(machine)
    branch.head_office_reaches_it_by_ssh(machine, supplies)
    branch.a_crashed_page_comes_back(machine)
    machine.shut_down()


if __name__ == "__main__":
    main()

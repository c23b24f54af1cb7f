"""Signature pads made through uhid, under udevd with the package's rules and the wacom driver.

test_kernel.py runs this as root in a virtual machine. No STU's report descriptor is published, so
two are tried. The reports in hexadecimal follow the makers' tables, and not the simulators.
"""

import json
import os
import shutil
import subprocess
import time
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

import evdev
import pytest
from evdev import ecodes as e

from edge.commands import main
from firmware_bridge import UnusableSignature
from firmware_bridge.capture import DeviceError, PenReader
from firmware_bridge.simulation import Timing
from firmware_bridge.simulation.firmware import Stu, TopazHid
from firmware_bridge.wire.drivers import HID_DRIVERS
from tests.kernel.pen_scenarios import FINGERS, PATIENT, PEN_NODE, refusal_as_nobody
from tests.kernel.uhid import PEN_APPLICATION, VENDOR_APPLICATION, HidDevice, descriptor
from tests.pens.support import PATIENCE_S, assert_same_shape, scribble, wait_until

PACKAGE_UDEV = Path(__file__).parents[2] / "deploy/package/usr/lib/udev"
PI_OS_RULE = 'SUBSYSTEM=="input", GROUP="input", MODE="0660"\n'
PEN_GROUP = 4321

STU_REPORTS = {0x01: 6, 0x34: 10}, {0x09: 16, 0x20: 1, 0x21: 1, 0x32: 1}
# 10800 x 6480 counts, pressure 1023, 800 x 480 pixels, 200 Hz, 2540 counts an inch.
STU_540 = bytes.fromhex("09 2a30 1950 03ff 0320 01e0 c8 09ec 000000")
WITH_CLOCK, INK_ON, INK_OFF, CLEAR = "32 03", "21 01", "21 00", "20 00"


def run(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def settle():
    run("udevadm", "settle")


@pytest.fixture(scope="module")
def udev(tmp_path_factory):
    """The package's rules as installed on Pi OS, with as few of Debian's as they need."""
    assert Path("/run/virtual-machine").exists(), "this replaces the system's udev rules"
    folder = tmp_path_factory.mktemp("udev")
    shutil.copytree(PACKAGE_UDEV, folder / "udev")
    rules = folder / "udev/rules.d"
    for name in ("60-input-id.rules", "80-drivers.rules"):
        shutil.copy(Path("/usr/lib/udev/rules.d", name), rules)
    (rules / "99-com.rules").write_text(PI_OS_RULE)
    (folder / "group").write_text(f"root:x:0:\ninput:x:105:\npenproof-pen:x:{PEN_GROUP}:\n")
    run("mount", "--bind", folder / "udev", "/usr/lib/udev")
    run("mount", "--bind", folder / "group", "/etc/group")
    os.environ["SYSTEMD_IGNORE_CHROOT"] = "1"
    with subprocess.Popen(["/lib/systemd/systemd-udevd"]) as daemon:
        wait_until(Path("/run/udev/control").exists)
        yield
        daemon.terminate()


@pytest.fixture
def plug():
    plugged = []

    def plug(kind="stu", application=VENDOR_APPLICATION, usb_id=None, capability=STU_540):
        if kind == "stu":
            reports, features = descriptor(application, *STU_REPORTS), {0x09: capability}
            pad = HidDevice("Wacom Co.,Ltd. STU", usb_id or "056a:00a8", reports, features)
        else:
            pad = HidDevice("Topaz", usb_id or "06a8:0043", descriptor(application, {0: 8}, {}))
        plugged.append(pad)
        wait_until(lambda: pad.folder)
        return pad

    yield plug
    for pad in plugged:
        pad.unplug()


def granted(pad):
    settle()
    return pad.node and pad.node.stat().st_gid == PEN_GROUP


def send(pad, *reports):
    for report in reports:
        pad.send(bytes.fromhex(report))
        time.sleep(0.01)


def driver(pad):
    return (pad.folder / "driver").resolve().name


def test_left_alone_the_wacom_driver_leaves_an_stu_with_no_node(plug):
    run("modprobe", "wacom")
    pad = plug()
    wait_until(lambda: f"wacom {pad.folder.name}: Unknown device_type" in run("dmesg"))
    wait_until(lambda: not (pad.folder / "driver").exists())
    assert pad.node is None
    with PenReader(PATIENT) as reader, pytest.raises(DeviceError, match=r"STU-540.*udev rules"):
        reader.require_device()
    run("rmmod", "wacom")


def test_an_stu_keeps_a_node_whenever_the_drivers_are_loaded(udev, plug):
    assert not Path("/sys/module/wacom").exists()
    first = plug()  # hid-generic takes it, and loses it when udev loads wacom.
    wait_until(lambda: Path("/sys/bus/hid/drivers/wacom").exists() and granted(first))
    second = plug(usb_id="056a:00a4")
    wait_until(lambda: granted(second))
    run("modprobe", "hid-multitouch")
    wait_until(lambda: granted(first) and granted(second))
    assert driver(first) == driver(second) == "hid-generic"
    assert Path("/sys/module/hid/parameters/ignore_special_drivers").read_text() == "0\n"


def test_an_stu_that_calls_itself_a_pen_stays_with_the_wacom_driver_and_is_read(udev, plug):
    pad, ink = plug("stu", PEN_APPLICATION, "056a:00a5"), []
    with PenReader(PATIENT) as reader:
        wait_until(lambda: granted(pad) and reader.status.ready)
        assert (driver(pad), reader.status.tablet.name) == ("wacom", "Wacom STU-530")
        reader.capture(ink.extend)
        send(pad, "01 9155 1518 0654")
        wait_until(lambda: ink == [(0.5, 0.25, 341 / 1023, True)])
        wait_until(lambda: pad.commands[-2:] == [INK_ON, CLEAR])


def test_the_rules_grant_each_pad_in_the_table_and_no_other_hid_device(udev, plug):
    for usb_id in HID_DRIVERS:
        pad = plug("stu" if usb_id.startswith("056a") else "topaz", usb_id=usb_id)
        wait_until(lambda pad=pad: granted(pad))
        pad.unplug()
    keyboard = plug("topaz", usb_id="1234:5678")
    wait_until(lambda: keyboard.node)
    assert not granted(keyboard)


def test_the_rules_win_over_pi_os_and_hide_tablets_from_the_compositor(udev):
    mouse = {e.EV_KEY: [e.BTN_LEFT], e.EV_REL: [e.REL_X, e.REL_Y]}
    for events, vendor, group, hidden in [
        (PEN_NODE, 0x1234, "penproof-pen", True),
        (FINGERS, 0x056A, "penproof-pen", False),
        (mouse, 0x256C, "input", True),
        ({e.EV_KEY: list(range(1, 60))}, 0x1234, "input", False),
    ]:
        with closing(
            evdev.UInput(events, vendor=vendor, input_props=[e.INPUT_PROP_DIRECT])
        ) as made:
            settle()
            assert Path(made.device.path).group() == group
            properties = run("udevadm", "info", made.device.path)
            assert ("LIBINPUT_IGNORE_DEVICE=1" in properties) == hidden


def test_an_stu_is_read_and_wiped_between_signers(udev, plug):
    pad, ink = plug(), []
    with PenReader(PATIENT) as reader:
        wait_until(lambda: reader.status.ready)
        assert pad.commands == [WITH_CLOCK, INK_OFF, CLEAR]
        pad.commands.clear()
        capture = reader.capture(ink.extend)
        wait_until(lambda: pad.commands == [INK_ON, CLEAR])
        capture.clear()
        wait_until(lambda: pad.commands == [INK_ON, CLEAR] * 2)
        # Hover, two points 5 ms apart across the clock's wrap, and the pen away.
        send(pad, "34 8000 03e8 07d0 fff9 0001", "34 9200 03e8 07d0 fffe 0002")
        send(pad, "34 93ff 044c 0834 0003 0003", "34 0000 0000 0000 0008 0004")
        wait_until(lambda: len(ink) == 2)
        capture.done()
        signature = capture.future.result(PATIENCE_S)
        wait_until(lambda: pad.commands[4:] == [INK_OFF, CLEAR])
    assert signature.x == pytest.approx([10, 11])
    assert signature.y == pytest.approx([64.8 - 20, 64.8 - 21])
    assert signature.pressure == pytest.approx([512 / 1023, 1])
    assert signature.duration_s == pytest.approx(0.005)
    assert (signature.unit, signature.device) == ("mm", "Wacom STU-540 (056a:00a8)")


def test_a_topaz_gives_the_point_that_was_captured_from_a_real_one(udev, plug):
    pad, ink = plug("topaz"), []
    with PenReader(PATIENT) as reader:
        wait_until(lambda: reader.status.ready)
        capture = reader.capture(ink.extend)
        send(pad, "05 c1 62 07 0b 04 08 4c", "05 80 44 08 77 04 08 4c")
        wait_until(lambda: ink)
        capture.done()
        signature = capture.future.result(PATIENCE_S)
    assert signature.x == pytest.approx([994 / 410 * 25.4])
    assert signature.y == pytest.approx([(4095 - 523) / 410 * 25.4])


def unplug_in_mid_stroke_and_sign_again(plug, firmware):
    written, ink = scribble(), []
    packets = firmware.packets(written, Timing(100))
    with PenReader(PATIENT) as reader:
        pad = plug()
        wait_until(lambda: reader.status.ready)
        capture = reader.capture(ink.extend)
        send(pad, *(packet.hex() for _, packet in packets[:15]))
        wait_until(lambda: ink)
        pad.unplug()
        with pytest.raises(UnusableSignature, match="disconnected"):
            capture.future.result(PATIENCE_S)
        assert reader.status.state == "unplugged"

        pad, ink = plug(), []
        wait_until(lambda: reader.status.ready)
        capture = reader.capture(ink.extend)
        send(pad, *(packet.hex() for _, packet in packets))
        wait_until(lambda: len(ink) == len(written))
        capture.done()
        assert_same_shape(capture.future.result(PATIENCE_S), written)


def test_an_stu_unplugged_in_mid_stroke(udev, plug):
    unplug_in_mid_stroke_and_sign_again(lambda: plug(capability=Stu.capability), Stu())


def test_a_topaz_unplugged_in_mid_stroke(udev, plug):
    unplug_in_mid_stroke_and_sign_again(lambda: plug("topaz"), TopazHid())


def test_reports_that_hidraw_drops_void_the_capture(udev, plug):
    pad, down = plug("topaz"), bytes.fromhex("05 c1 62 07 0b 04 08 4c")
    with PenReader(PATIENT) as reader:
        wait_until(lambda: reader.status.ready)
        # The reader's own thread sends these, so it cannot read meanwhile.
        capture = reader.capture(lambda _: [pad.send(down) for _ in range(100)])
        pad.send(down)
        with pytest.raises(UnusableSignature, match="lost"):
            capture.future.result(PATIENCE_S)


def test_devices_and_doctor_name_a_pad_and_what_keeps_it_from_them(udev, plug, capsys, tmp_path):
    def answer(*words):
        main([*words, "--json"])
        return json.loads(capsys.readouterr().out)

    pad = plug()
    wait_until(lambda: granted(pad))
    (listed,) = [found for found in answer("devices")["devices"] if found["kind"] == "pad"]
    assert (listed["device"], listed["default"]) == ("name:Wacom STU-540", True)
    assert "penproof-pen group" in str(refusal_as_nobody())
    with patch("edge.commands.doctor._kiosk_problems", return_value=[]):  # Slow under emulation.
        facts = answer("doctor", "--seconds", "0", "--state", str(tmp_path))
    assert (facts["device_state"], facts["tablet"]["width"]) == ("ready", 108)
    with PenReader(PATIENT) as reader:
        reader.require_device()
        pad.commands.clear()
        with PenReader(PATIENT) as second, pytest.raises(DeviceError, match="holds Wacom STU-540"):
            second.require_device()
        assert pad.commands == []

"""Set-up's parts, in a scratch root. `python -m benchmarks.appliance` runs the whole, booted."""

import io
import tomllib
from pathlib import Path
from xml.etree import ElementTree

import pytest

from deploy.appliance import clock, questions
from deploy.appliance.answers import Answers, read_answers
from deploy.appliance.changes import RECORDS, apply_changes
from deploy.appliance.lockdown import daemon_drop_in, kiosk_files
from deploy.appliance.settings_file import with_settings
from edge.kiosk.host import SET_UP_MARK, host_problems
from edge.store.settings import ServiceSettings, Settings
from firmware_bridge import PenproofError

CONSOLE = "etc/systemd/system/getty@tty1.service.d/autologin.conf"
SERIAL = "etc/systemd/system/serial-getty@ttyAMA0.service.d/override.conf"
DESKTOP = "etc/lightdm/lightdm.conf"
SSH = "etc/systemd/system/multi-user.target.wants/ssh.service"
NO_SWAP = "Filename Type Size Used Priority\n"
PI_OS = {
    CONSOLE: "[Service]\nExecStart=\nExecStart=-/sbin/agetty --autologin pi --noclear %I $TERM\n",
    SERIAL: "[Service]\nExecStart=\nExecStart=-/sbin/agetty -a pi %I\n",
    DESKTOP: "[Seat:*]\n#autologin-user-timeout=0\nautologin-user=pi\n",
    "proc/swaps": NO_SWAP,
    "sys/class/drm/card1-DSI-1/status": "disconnected\n",
    "sys/class/drm/card2-HDMI-A-2/status": "connected\n",
}
KIOSK = Answers(screen=True, rtc="ds3231")


def put(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def contents(root):
    return {
        path: path.readlink() if path.is_symlink() else path.read_text()
        for path in root.rglob("*")
        if (path.is_symlink() or path.is_file()) and not path.is_relative_to(root / RECORDS)
    }


def lock_down(root, answers=KIOSK):
    apply_changes(root, kiosk_files(root, answers))


@pytest.fixture
def root(tmp_path):
    put(tmp_path, PI_OS)
    return tmp_path


def test_only_a_kiosk_is_held_to_a_kiosks_rules(root):
    put(root, {"proc/swaps": NO_SWAP + "/dev/zram0 partition 2097148 0 100\n"})
    assert host_problems(root) == []
    put(root, {SET_UP_MARK: ""})
    subjects = [problem.split()[0] for problem in host_problems(root)]
    assert subjects == [f"/{CONSOLE}", f"/{SERIAL}", f"/{DESKTOP}", "swap"]


def test_a_login_that_comes_back_is_reported_and_mended(root):
    put(root, {SET_UP_MARK: ""})
    lock_down(root)
    assert host_problems(root) == []
    put(root, {CONSOLE: PI_OS[CONSOLE]})
    (root / "etc/systemd/system/lightdm.service").unlink()
    assert len(host_problems(root)) == 2
    lock_down(root)
    assert host_problems(root) == []


def test_a_second_run_changes_nothing_and_undoing_restores_every_file(root):
    (root / "etc/systemd/system/dphys-swapfile.service").symlink_to("/dev/null")
    put(root, {"etc/penproof/push_keys": ""})
    fresh = contents(root)
    lock_down(root)
    locked = contents(root)
    lock_down(root)
    assert contents(root) == locked != fresh
    apply_changes(root, {})
    assert contents(root) == fresh


def test_a_kiosk_with_no_screen_keeps_its_console(root):
    lock_down(root)
    lock_down(root, Answers(screen=False))
    assert not (root / "etc/systemd/system/getty@tty1.service").is_symlink()
    assert not list(root.glob("etc/**/penproof-screen.service"))
    assert "autologin" not in (root / CONSOLE).read_text()


def test_ssh_is_switched_on_only_for_a_push_key_and_then_without_passwords(root):
    assert SSH not in kiosk_files(root, KIOSK)
    put(root, {"etc/penproof/push_keys": ""})
    lock_down(root)
    assert (root / SSH).is_symlink()
    [keys_only] = root.glob("etc/ssh/sshd_config.d/*")
    assert "PasswordAuthentication no" in keys_only.read_text()

    apply_changes(root, {})
    (root / SSH).symlink_to("/lib/systemd/system/ssh.service")
    lock_down(root)
    assert not keys_only.exists()  # An administrator who uses SSH already keeps their way in.


def test_the_picture_and_the_fingers_go_to_the_same_display(root):
    lock_down(root, Answers(screen=True, rotation=90))
    touch = ElementTree.parse(root / "etc/penproof/screen/rc.xml").find("touch")
    assert touch.get("mapToOutput") == "HDMI-A-2"
    assert (
        "output HDMI-A-2 enable transform 270"
        in contents(root)[root / "etc/penproof/screen/displays"]
    )


def test_only_addresses_reach_the_unit():
    def allowing(*networks):
        return daemon_drop_in(Settings(service=ServiceSettings(allow=networks)), None)

    lines = allowing("10.1.2.0/24", "10.9.9.9").splitlines()
    assert lines[-2:] == ["IPAddressAllow=10.1.2.0/24", "IPAddressAllow=10.9.9.9/32"]
    with pytest.raises(PenproofError, match=r"service\.allow"):
        allowing("any\nUser=root")


def test_an_answer_file_from_notepad_names_files_beside_itself(tmp_path):
    file = tmp_path / "answers.toml"
    file.write_bytes(b'\xef\xbb\xbfkey = "stick"\r\ntrust = "root.json"\r\nrotation = 90\r\n')
    assert read_answers(file) == {"key": "stick", "trust": f"{tmp_path}/root.json", "rotation": 90}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('key = "usb"', "key"),
        ('timezone = "UTC"', "unknown field `timezone`"),
        ('time_zone = "London"', "London is not a time zone"),
        ("rotation = 45", "rotation"),
        ('name = "../north"', "name"),
        ('display = "DSI-1\\"/><x"', "display"),
        ('time = "2027-03-31 14:05"', "give --time"),
        ("trust = root.json", "line 1"),
    ],
)
def test_a_bad_answer_is_named(tmp_path, line, cause):
    (file := tmp_path / "answers.toml").write_text(line)
    with pytest.raises(PenproofError, match=cause):
        read_answers(file)


def test_settings_change_around_an_administrators_own():
    before = "# ours\n[service]\nport = 9000  # the firewall's\n"
    after = with_settings(before, {"key_file": "/mnt/k", "service": {"allow": ["10.0.0.1"]}})
    assert tomllib.loads(after) == {
        "key_file": "/mnt/k",
        "service": {"port": 9000, "allow": ["10.0.0.1"]},
    }
    assert "# ours" in after and "# the firewall's" in after
    with pytest.raises(PenproofError, match="unknown field `prot`"):
        with_settings(before, {"service": {"prot": 1}})


def test_the_battery_clock_is_added_changed_and_removed():
    config = "[pi5]\ndtoverlay=nospi10\n"
    later = "[all]\nenable_uart=1\n"
    fitted = clock.with_clock_chip(clock.with_clock_chip(config, "ds1307") + later, "ds3231")
    assert fitted.endswith("[all]\ndtparam=i2c_arm=on\ndtoverlay=i2c-rtc,ds3231\n")
    assert clock.with_clock_chip(fitted, None) == config + later


def test_a_wrong_reply_is_asked_again(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)
    Path("root.json").touch()
    monkeypatch.setattr(clock, "is_synchronised", lambda: False)
    monkeypatch.setattr(questions, "connected_displays", lambda root: ["DSI-1", "HDMI-A-1"])
    replies = [
        *("card", "London", "Europe/London", "", "lost.json", "", "Y", "", "45", "90", "n"),
        *("north", "", "2027-03-31", "1970-01-01 10:00", "2027-03-31 14:05"),
    ]
    monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(replies)))
    assert questions.ask_everything(Answers(), tmp_path) == Answers(
        key="card",
        time_zone="Europe/London",
        rtc="none",
        trust=f"{tmp_path}/root.json",
        screen=True,
        display="DSI-1",
        rotation=90,
        pen_display=False,
        name="north",
        time="2027-03-31 14:05",
    )
    assert len(capsys.readouterr().err.splitlines()) == 5

"""What the kiosk does to the machine, and what a failing machine does to the kiosk."""

import re
import resource
import subprocess
import sys
from pathlib import Path

import pytest

from rigs import kills
from rigs.daemons import UPLOADS, Daemon
from rigs.kiosks import PENPROOF, always, as_csv, later
from tests.prerequisites import require, require_program

WRITES = re.compile(
    r"O_WRONLY|O_RDWR|O_CREAT|^(creat|mkdir|rename|unlink|rmdir|link|symlink|mknod|truncate|f?ch(mod|own))"
)


def unshare(*kinds):
    """The words that run a command in namespaces of its own."""
    words = [require_program("unshare"), "--map-root-user", *kinds]
    require(subprocess.run([*words, "true"]).returncode == 0, "namespaces are not permitted")
    return words


@pytest.mark.parametrize("count", [7, pytest.param(140, marks=pytest.mark.system)])
def test_kills_lose_nothing_acknowledged(tmp_path, count):
    assert kills.run(tmp_path, count) == dict.fromkeys(kills.SCENES, count // len(kills.SCENES))


@pytest.mark.system
def test_enrolling_and_verifying_open_no_socket_and_write_only_to_the_state(state, files, tmp_path):
    strace = [require_program("strace"), "-f", "-y", "-e", "trace=%network,%file", "-ff", "-o"]
    environment = {"HOME": str(tmp_path / "home"), "PYTHONDONTWRITEBYTECODE": "1"}
    for words in (["enroll", "ada", *files.references], ["verify", "ada", files.later[0]]):
        command = [*strace, tmp_path / "calls", PENPROOF, *words, "--state", state]
        assert subprocess.run(command, env=environment, cwd=tmp_path).returncode in (0, 1, 3)
    calls = [line for log in tmp_path.glob("calls.*") for line in log.read_text().splitlines()]
    assert not [call for call in calls if call.startswith(("socket", "connect", "send"))]
    written = {
        path for call in calls if WRITES.search(call) for path in re.findall('"(.*?)"', call)
    }
    assert str(state / "kiosk.db") in written
    assert not [path for path in written if not Path(path).is_relative_to(state)]


def test_a_daemon_that_cannot_write_accepts_nobody_and_recovers(kiosk, state):
    always(state, "accept")
    with Daemon(state, UPLOADS) as daemon:
        session = daemon.integrator.start("verify", "ada", source="upload")
        limits = resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (4096, limits[1]))
        reply = daemon.integrator.call("POST", f"{session}/file", as_csv(later(0)))
        assert (reply.status, "the disk is full" in reply.text) == (503, True)
        assert daemon.integrator.get(session)["outcome"] is None
        shown = next(daemon.events("screen"))[1]["session"]
        assert (shown["state"], shown["decision"]) == ("failed", None)
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, limits)
        assert daemon.integrator.verify("ada", later(0))["decision"] == "accept"


@pytest.mark.system
@pytest.mark.parametrize(
    ("trouble", "repair", "cause"),
    [
        ("cat /dev/zero 2>/dev/null >disk/filler", "rm disk/filler", "full"),
        ("mount -o remount,ro,bind disk", "mount -o remount,rw,bind disk", "read-only"),
    ],
)
def test_a_full_or_read_only_disk_is_an_error(state, files, tmp_path, trouble, repair, cause):
    always(state, "accept")
    script = f"""
        mkdir disk && mount -t tmpfs -o size=16m tmpfs disk && cp -a state disk/ || exit
        penproof() {{ {PENPROOF} "$@" --state disk/state 2>&1 >/dev/null; echo $?; }}
        penproof enroll ada "$@"
        {trouble}
        penproof verify ada {files.later[0]}
        penproof enroll bob "$@"
        penproof erase ada
        {repair}
        penproof verify ada {files.later[0]}
        penproof audit
    """
    command = [*unshare("--mount"), "sh", "-c", script, "sh", *files.references]
    ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    enrolled, *failures, verified, audited = ran.stdout.splitlines()
    assert (enrolled, verified, audited) == ("0", "0", "0"), ran.stderr
    assert failures[1::2] == ["2"] * 3
    assert all(cause in message for message in failures[::2])


@pytest.mark.system
def test_the_whole_flow_needs_only_loopback(tmp_path):
    flow = f"{Path(__file__).parents[1] / 'pages/test_screen.py'}::test_a_day_with_a_tablet"
    script = f'{require_program("ip")} link set lo up && exec "$@"'
    pytest_words = [sys.executable, "-m", "pytest", "-q", "--basetemp", tmp_path / "t", flow]
    require_program("chromium")
    command = [*unshare("--net"), "sh", "-c", script, "sh", *pytest_words]
    ran = subprocess.run(command, capture_output=True, text=True)
    assert "1 passed" in ran.stdout, ran.stdout

"""What `systemd_boot.py` runs as root inside its virtual machine."""

import json
import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

import evdev

from edge import Verifier
from firmware_bridge import write_signature
from firmware_bridge.simulation.events import PEN, evdev_events
from firmware_bridge.synthetic import Writer

SETTINGS = Path("/etc/penproof/penproof.toml")
KEY_OPTIONS = "vfat nofail,uid=penproof,gid=penproof,umask=077"
# Addresses of the guest itself, which has no network card.
ALLOWED, OTHER = "192.0.2.1", "192.0.2.2"


def sh(script, status=0):
    ran = subprocess.run(script, shell=True, capture_output=True, text=True)
    assert ran.returncode == status, f"{script}: {ran.returncode}\n{ran.stdout}{ran.stderr}"
    return ran.stderr if status else ran.stdout.strip()


def wait_for(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(2)


def api(path, body=None):
    headers = {"Authorization": f"Bearer {Path('token').read_text().strip()}"}
    data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
    request = urllib.request.Request(f"http://127.0.0.1:8470{path}", data, headers)
    with urllib.request.urlopen(request) as response:
        return json.load(response)


def daemon():
    return sh("systemctl show --value --property=MainPID penproof")


def accepted_signatures():
    writer, verifier = Writer(1), Verifier.load()
    references = [writer.sign(take=take) for take in range(5)]
    for take, reference in enumerate(references):
        write_signature(reference, Path(f"reference{take}.csv"))
    template = verifier.enroll(references)
    probes = [writer.sign(take=take) for take in range(5, 25)]
    return sorted(probes, key=lambda probe: verifier.verify(template, probe).score)


def setup_insists_on_a_lasting_place_for_the_key():
    sh(f"ip address add {ALLOWED} dev lo; ip address add {OTHER} dev lo; mkdir /mnt/key")
    assert "choose where the key lives" in sh("penproof-setup", 2)
    assert "is on the card" in sh("penproof-setup --key-file /mnt/key/store.key", 2)
    assert "gone after a restart" in sh("penproof-setup --key-file /run/store.key", 2)
    sh(f"echo 'LABEL=KIOSKKEY /mnt/key {KEY_OPTIONS}' >>/etc/fstab")
    sh("systemctl daemon-reload && mount /mnt/key && ssh-keygen -q -t ed25519 -N '' -f office")
    sh("useradd screen")
    sh(
        "penproof-setup --key-file /mnt/key/store.key --trust root.json"
        " --push-key office.pub --screen-user screen"
    )
    sh("penproof credential show integrator >token && penproof enroll ada reference?.csv")
    assert api("/v1/health")["key"]["place"] == "other disk"
    sh("runuser -u screen -- cat /run/penproof/screen.html")
    sh("runuser -u screen -- cat /mnt/key/store.key", 1)
    sh("runuser -u nobody -- cat /run/penproof/screen.html", 1)


def the_daemon_mounts_the_key_and_denies_unlisted_addresses():
    sh("systemctl stop penproof && umount /mnt/key")
    more = f'[sources]\nupload = true\n[service]\nallow = ["{ALLOWED}"]\n'
    SETTINGS.write_text(SETTINGS.read_text() + more)
    sh("systemctl start penproof && penproof-setup")
    with socket.create_server(("", 0)) as server:
        for address, status in ((ALLOWED, 0), (OTHER, 1)):
            target = (address, server.getsockname()[1])
            sh(
                "echo $$ >/sys/fs/cgroup/system.slice/penproof.service/cgroup.procs;"
                f' exec python3 -c "import socket; socket.create_connection({target}, 5)"',
                status,
            )


def the_daemon_scores_a_signature_from_a_tablet():
    sh("modprobe uinput")
    axes = [
        (code, evdev.AbsInfo(0, axis.minimum, axis.maximum, 0, 0, axis.resolution))
        for code, axis in PEN.axes.items()
    ]
    with evdev.UInput({evdev.ecodes.EV_KEY: list(PEN.keys), evdev.ecodes.EV_ABS: axes}) as tablet:
        wait_for(lambda: api("/v1/health")["healthy"])
        events = evdev_events(PROBES.pop())
        session = api("/v1/sessions", {"kind": "verify", "customer": "ada"})
        start = time.monotonic() - events[0][0]
        for moment, *event in events:
            time.sleep(max(0, start + moment - time.monotonic()))
            tablet.write(*event)
        ended = api(f"/v1/sessions/{session['id']}?wait_s=100")
    # Emulation jolts the pen's timing, so this asks only that the ink was scored.
    assert ended["outcome"], ended
    print("from the tablet:", ended["outcome"]["decision"], ended["outcome"]["score"])


def the_daemon_accepts_an_upload():
    write_signature(PROBES.pop(), probe := Path("probe.csv"))
    session = api("/v1/sessions", {"kind": "verify", "customer": "ada", "source": "upload"})
    ended = api(f"/v1/sessions/{session['id']}/file", probe.read_bytes())
    assert ended["outcome"]["decision"] == "accept", ended


def a_stick_updates_the_running_daemon():
    before = daemon()
    print("PLUG IN THE STICK")
    wait_for(lambda: api("/v1/health")["release"] == 1)
    the_daemon_accepts_an_upload()
    assert daemon() == before


def the_push_key_can_push_and_nothing_else():
    ssh = "ssh -i office -oStrictHostKeyChecking=accept-new penproof@127.0.0.1"
    standing = json.loads(sh(f"{ssh} touch /tmp/ran <push.zip"))
    assert (standing["release"]["number"], standing["problems"]) == (2, []), standing
    assert not Path("/tmp/ran").exists()
    assert "forcecommand none" in sh("sshd -T -C user=screen")


def an_upgrade_and_a_removal_keep_the_data():
    sh("dpkg --install penproof.deb && systemctl start penproof")
    the_daemon_accepts_an_upload()
    sh("dpkg --remove penproof")
    assert daemon() == "0"
    sh("dpkg --install penproof.deb && systemctl start penproof")
    the_daemon_accepts_an_upload()


if __name__ == "__main__":
    if "systemd.wants=trial.service" not in Path("/proc/cmdline").read_text():
        sys.exit("this changes the system: run `python -m benchmarks.systemd_boot` instead")
    PROBES = accepted_signatures()
    try:
        for check in (
            setup_insists_on_a_lasting_place_for_the_key,
            the_daemon_mounts_the_key_and_denies_unlisted_addresses,
            the_daemon_accepts_an_upload,
            a_stick_updates_the_running_daemon,
            the_push_key_can_push_and_nothing_else,
            the_daemon_scores_a_signature_from_a_tablet,
            an_upgrade_and_a_removal_keep_the_data,
        ):
            check()
            print("ok:", check.__name__.replace("_", " "))
    except Exception:
        print(sh("journalctl --unit='penproof*' --lines=60 --no-pager"), file=sys.stderr)
        raise
    print(sh("systemd-analyze security --no-pager penproof | tail -n 1"))
    print("PASSED")

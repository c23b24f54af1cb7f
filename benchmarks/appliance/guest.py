"""What runs as root inside the virtual machine: a tablet, a finger, and the bank's application.

Its one argument is a JSON list: the name of a function here, and that function's arguments.
"""

import json
import os
import struct
import subprocess
import sys
import time
from functools import partial
from http.client import HTTPConnection
from pathlib import Path

SHARED = Path("/run/trial")
STATE = Path("/var/lib/penproof")
TOKEN = Path("/root/teller-token")
PEN_PIPE = Path("/run/trial-pen")
PATIENCE_S = 600
READING_THE_SCREEN_S = 2

sys.path.append("/usr/lib/penproof")  # for evdev


def api(method, path, body=None):
    """Return the reply's JSON, or None if there is none or the thing is not found."""
    connection = HTTPConnection("127.0.0.1", 8470, timeout=PATIENCE_S)
    data = body if body is None or isinstance(body, bytes) else json.dumps(body)
    connection.request(method, path, data, {"Authorization": f"Bearer {TOKEN.read_text().strip()}"})
    response = connection.getresponse()
    content = response.read()
    assert response.status < 400 or response.status == 404, (path, content)
    return json.loads(content) if content and response.status != 404 else None


def until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.5)
    return value


def be_a_tablet():
    """Stay plugged in, and write each signature whose name comes down the pipe."""
    import evdev

    pen = json.loads((SHARED / "pen.json").read_text())
    axes = [(code, evdev.AbsInfo(0, *limits)) for code, *limits in pen["axes"]]
    os.mkfifo(PEN_PIPE)
    with evdev.UInput({evdev.ecodes.EV_KEY: pen["keys"], evdev.ecodes.EV_ABS: axes}) as tablet:
        while True:
            events = json.loads((SHARED / f"{PEN_PIPE.read_text()}.events").read_text())
            start = time.monotonic() - events[0][0]
            for moment, *event in events:
                time.sleep(max(0, start + moment - time.monotonic()))
                # Emulation makes this loop late, so each event carries the time that it was due.
                seconds, microseconds = divmod(int((start + moment) * 1e6), 10**6)
                os.write(tablet.fd, struct.pack("llHHi", seconds, microseconds, *event))


def sign(kind, customer, names):
    """Hold a session in which the tablet writes these signatures. Returns it as it ended."""
    until(lambda: api("GET", "/v1/health")["tablet"]["state"] == "ready")
    path = "/v1/sessions/" + api("POST", "/v1/sessions", {"kind": kind, "customer": customer})["id"]

    def after(turn):
        """Return the session once it asks for another signature, or has ended."""
        session = api("GET", path)
        is_open = session["state"] in ("waiting", "signing", "checking")
        asks = session["state"] == "signing" and session["turn"] != turn
        return session if asks or not is_open else None

    session = until(partial(after, None))
    for _ in range(2 * len(names)):  # Slow emulation may void a capture; it is asked for again.
        time.sleep(READING_THE_SCREEN_S)
        PEN_PIPE.write_text(names[session["signed"]])
        session = until(partial(after, session["turn"]))
        if session["state"] != "signing":
            break
    return session


def touch(x, y, seconds):
    """Put a finger on a touch screen, at shares of its width and height."""
    import evdev
    from evdev import ecodes

    place = {ecodes.ABS_MT_POSITION_X: x, ecodes.ABS_MT_POSITION_Y: y, ecodes.ABS_X: x}
    place[ecodes.ABS_Y] = y
    axes = [(code, evdev.AbsInfo(0, 0, 1000, 0, 0, 7)) for code in place]
    axes += [
        (ecodes.ABS_MT_SLOT, (0, 0, 9, 0, 0, 0)),
        (ecodes.ABS_MT_TRACKING_ID, (0, 0, 99, 0, 0, 0)),
    ]
    abilities = {ecodes.EV_KEY: [ecodes.BTN_TOUCH], ecodes.EV_ABS: axes}
    with evdev.UInput(abilities, "Touch screen", input_props=[ecodes.INPUT_PROP_DIRECT]) as screen:
        compositor = subprocess.check_output(["pgrep", "--exact", "labwc"], text=True).strip()
        descriptors = Path(f"/proc/{compositor}/fd")
        until(lambda: screen.device.path in map(os.path.realpath, descriptors.iterdir()))
        settle()
        for is_down in (True, False):
            screen.write(ecodes.EV_ABS, ecodes.ABS_MT_TRACKING_ID, 1 if is_down else -1)
            for code, share in place.items():
                screen.write(ecodes.EV_ABS, code, round(share * 1000))
            screen.write(ecodes.EV_KEY, ecodes.BTN_TOUCH, is_down)
            screen.syn()
            time.sleep(seconds)
        settle()


def settle():
    """Return once the machine has been mostly idle for two seconds, and so has done reacting."""

    def is_idle():
        up, idle = map(float, Path("/proc/uptime").read_text().split())
        time.sleep(2)
        later_up, later_idle = map(float, Path("/proc/uptime").read_text().split())
        return later_idle - idle > 0.6 * (later_up - up)

    until(is_idle)


def upload(kind, customer, names, before_last=lambda: None):
    """Hold a session with these files. The customer and the last file name its transaction."""
    transaction = f"{customer}-{names[-1]}"
    start = {"kind": kind, "customer": customer, "source": "upload", "transaction": transaction}
    path = "/v1/sessions/" + api("POST", "/v1/sessions", start)["id"]
    for name in names:
        if name == names[-1]:
            before_last()
        session = api("POST", f"{path}/file", (SHARED / f"{name}.csv").read_bytes())
    return session["outcome"]


def erase(customer, began):
    began()
    api("DELETE", f"/v1/customers/{customer}")


def update(release, began):
    """Take a release. Starting Python is most of that, so it begins when the state changes."""

    def folders():
        return {path: path.stat().st_mtime_ns for path in STATE.glob("*/")}

    before = folders()
    with subprocess.Popen(["penproof", "update", SHARED / release], stdout=sys.stderr) as command:
        while command.poll() is None and folders() == before:
            time.sleep(0.05)
        began()
    assert command.returncode == 0


def work(steps):
    """Do each step until the power goes, and tell the host as it begins and is acknowledged."""
    actions = {
        "enrolment": partial(upload, "enroll"),
        "verification": partial(upload, "verify"),
        "erasure": erase,
        "update": update,
    }
    for kind, *arguments in steps:
        try:
            _tell("acknowledged", actions[kind](*arguments, partial(_tell, "began", None)))
        except Exception as error:
            _tell("failed", repr(error))
            raise


def survey(transactions):
    """Return all that the host needs to see whether anything was lost."""
    customers = api("GET", "/v1/customers?limit=1000")
    return {
        "health": api("GET", "/v1/health"),
        "audit": api("GET", "/v1/audit/check"),
        "customers": customers,
        "receipts": [
            found["receipt"]
            for customer, transaction in transactions
            if customer in customers
            for found in api("GET", f"/v1/receipts?customer={customer}&transaction={transaction}")
        ],
    }


def verify_each(customers, name):
    return [upload("verify", customer, [name])["decision"] for customer in customers]


def _tell(*news):
    with Path("/dev/ttyS2").open("w") as line:
        print(json.dumps(news), file=line)


if __name__ == "__main__":
    if not SHARED.is_mount():
        sys.exit("this belongs inside the machine of `python -m benchmarks.appliance`")
    function, *arguments = json.loads(sys.argv[1])
    print(json.dumps(globals()[function](*arguments)))

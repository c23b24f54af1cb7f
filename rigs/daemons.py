"""A real `penproof serve`, and clients for it."""

import fcntl
import http.client
import json
import os
import re
import socket
import subprocess
import tempfile
import termios
import time
from pathlib import Path
from types import SimpleNamespace

from edge.store.credentials import Credentials
from edge.store.files import make_private_folder
from edge.store.store import Store
from rigs.kiosks import PENPROOF, as_csv, references

PATIENCE_S = 30
SELF_SERVICE = "[screen]\nself_service = true\n"
UPLOADS = "[sources]\nupload = true\ntablet = false\nbrowser = true\n"


def on_pad(pad, more="", pause_s=30):
    """Settings for a simulated pad. Its pause is long, so that only Done ends a signature."""
    return f'{more}\n[pen]\ndevice = "{pad.device}"\npause_s = {pause_s}\n'


def until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)
    return found


def heard(pad):
    """Wait until whoever reads the pad has taken all that it sent."""
    line = os.open(pad.path, os.O_RDONLY | os.O_NOCTTY | os.O_NONBLOCK)
    try:
        for _ in range(3):  # the kernel hands a pty's bytes on in several steps
            time.sleep(0.02)
            until(lambda: not any(fcntl.ioctl(line, termios.FIONREAD, bytes(4))))
    finally:
        os.close(line)


class Daemon:
    """Started as systemd would start it: ready when it says so on the notification socket."""

    def __init__(self, state, settings="", service="", environment=None, port=0):
        make_private_folder(state)
        (state / "penproof.toml").write_text(f"{settings}\n[service]\nport = {port}\n{service}")
        self.state = state
        self._clients = []
        self._folder = tempfile.TemporaryDirectory()
        self.runtime = Path(self._folder.name)
        self.systemd = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.systemd.bind(str(self.runtime / "notify"))
        self.systemd.settimeout(PATIENCE_S)
        environment = os.environ | (environment or {})
        environment["NOTIFY_SOCKET"] = str(self.runtime / "notify")
        environment["RUNTIME_DIRECTORY"] = str(self.runtime)
        started = time.perf_counter()
        with (self.runtime / "log").open("w") as log:
            command = [PENPROOF, "serve", "--state", state]
            self.process = subprocess.Popen(command, stderr=log, env=environment)
        try:
            assert self.systemd.recv(100) == b"READY=1"
        except TimeoutError:
            self.process.kill()
            raise AssertionError(self.log) from None
        self.start_s = time.perf_counter() - started
        self.ports = [int(port) for port in re.findall(r"listening on \S+:(\d+)", self.log)]
        self.address = f"http://127.0.0.1:{self.ports[0]}"
        with Store.open(state) as store:
            self.tokens = {name: held.token for name, held in Credentials(store).all().items()}
        self.screen, self.integrator, self.teller = (
            self.client(self.tokens.get(name)) for name in ("screen", "integrator", "teller")
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        try:
            self.stop()
        finally:
            self.process.kill()
            self.hang_up()
            self.systemd.close()
            self._folder.cleanup()

    @property
    def log(self):
        return (self.runtime / "log").read_text()

    def stop(self):
        self.process.terminate()
        return self.process.wait(PATIENCE_S)

    def hang_up(self):
        """Close every connection. A client that is used again opens a new one."""
        for client in self._clients:
            client.close()

    def client(self, token, connection=None):
        plain = http.client.HTTPConnection("127.0.0.1", self.ports[0], timeout=PATIENCE_S)
        self._clients.append(connection or plain)
        return Client(self._clients[-1], token)

    def events(self, name):
        """The event stream of one credential, as pairs of name and data."""
        response = self.client(self.tokens[name]).send("GET", "/v1/events")
        assert response.status == 200

        def parsed():
            for line in response:
                if line.startswith(b"event: "):
                    yield line[7:].strip().decode(), json.loads(response.readline()[6:])

        return parsed()


class Client:
    def __init__(self, connection, token):
        self.connection = connection
        self.headers = {"Authorization": f"Bearer {token}"} if token else {}

    def close(self):
        self.connection.close()

    def send(self, method, path, body=None, **headers):
        content = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        self.connection.request(method, path, content, self.headers | named)
        return self.connection.getresponse()

    def call(self, method, path, body=None, **headers):
        response = self.send(method, path, body, **headers)
        text = response.read().decode()
        is_json = "json" in response.headers.get("Content-Type", "")
        data = json.loads(text) if is_json else None
        return SimpleNamespace(
            status=response.status, headers=response.headers, text=text, data=data
        )

    def get(self, path):
        return self.ok("GET", path)

    def post(self, path, body=None):
        return self.ok("POST", path, body)

    def ok(self, method, path, body=None):
        reply = self.call(method, path, body)
        assert reply.status in (200, 204), reply.text
        return reply.data

    def start(self, kind, customer, **more):
        """Start a session and return its path."""
        started = self.post("/v1/sessions", {"kind": kind, "customer": customer, **more})
        return f"/v1/sessions/{started['id']}"

    def enroll(self, customer, **more):
        session = self.start("enroll", customer, source="upload", **more)
        return [self.post(f"{session}/file", as_csv(ink)) for ink in references()][-1]["outcome"]

    def verify(self, customer, signature, **more):
        session = self.start("verify", customer, source="upload", **more)
        return self.post(f"{session}/file", as_csv(signature))["outcome"]

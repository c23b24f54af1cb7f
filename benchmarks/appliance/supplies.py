"""What comes from outside the branch: head office's files, and customers' signatures."""

import json
import shutil
import sys
from pathlib import Path

from benchmarks.appliance.machine import Machine, run
from benchmarks.peers import CORPORA
from edge.bundle import STARTER
from firmware_bridge import read_signature, write_signature
from firmware_bridge.simulation.events import PEN, evdev_events

# In SVC2004, a writer's first twenty signatures are genuine, and the rest are skilled forgeries.
WRITER = CORPORA / "svc2004/Task2/U2"
REFERENCES = [f"S{number}" for number in range(1, 6)]
GENUINE = ["S6", "S7", "S8"]
FORGERIES = ["S29", "S30"]  # clear of the threshold, since emulation disturbs the timing


class Supplies:
    def __init__(self, machine: Machine) -> None:
        self.folder, self.shared = machine.folder, machine.shared
        self.repo, self.keys = self.folder / "repo", self.folder / "keys"

    def prepare(self) -> None:
        self.head_office("init", self.repo)
        run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.shared / "office")
        shutil.copy(Path(__file__).with_name("guest.py"), self.shared)
        axes = [(code, a.minimum, a.maximum, 0, 0, a.resolution) for code, a in PEN.axes.items()]
        (self.shared / "pen.json").write_text(json.dumps({"axes": axes, "keys": list(PEN.keys)}))
        for name in (*REFERENCES, *GENUINE, *FORGERIES):
            signature = read_signature(f"{WRITER}{name}.TXT")
            write_signature(signature, self.shared / f"{name}.csv")
            (self.shared / f"{name}.events").write_text(json.dumps(evdev_events(signature)))

    def head_office(self, *arguments: object) -> str:
        program = Path(sys.executable).with_name("penproof-train")
        return run(program, *arguments, "--keys", self.keys)

    def publish(self) -> str:
        """Release a bundle that is new to the kiosk. Returns the name of the release's folder."""
        name = f"release-{len(list(self.shared.glob('release-*'))) + 1}"
        bundle = shutil.copytree(STARTER, self.folder / "bundle", dirs_exist_ok=True)
        manifest = json.loads((bundle / "manifest.json").read_text()) | {"version": name}
        (bundle / "manifest.json").write_text(json.dumps(manifest))
        self.head_office("publish", bundle, self.repo)
        shutil.copytree(self.repo, self.shared / name)
        return name

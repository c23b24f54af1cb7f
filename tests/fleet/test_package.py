"""The .deb as built. Installing and booting it are in benchmarks/, since they need emulation."""

import re
import shutil
import subprocess
import sys
from importlib.metadata import distributions

import pytest

from deploy.appliance.lockdown import daemon_drop_in
from deploy.build import RELEASES, WHEELS_LOCK, build
from edge.store.settings import ServiceSettings, Settings
from tests.prerequisites import require, require_program

ELF_AARCH64 = b"\xb7\x00"


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """The arm64 package, unpacked."""
    require_program("dpkg-deb")
    names = [name for name, release in RELEASES.items() if release.python == sys.version_info.minor]
    require(names, "no release of Raspberry Pi OS has this Python")
    folder = tmp_path_factory.mktemp("package")
    deb = build(folder, names[0], "arm64")
    subprocess.run(["dpkg-deb", "--raw-extract", deb, folder / "root"], check=True)
    return folder / "root"


@pytest.mark.system
def test_the_package_holds_arm_code_and_nothing_of_head_office(root):
    library = root / "usr/lib/penproof"
    binaries = list(library.rglob("*.so*"))
    assert {path.read_bytes()[18:20] for path in binaries} == {ELF_AARCH64}
    assert {"evdev", "numpy", "onnxruntime", "pyrage"} <= {
        path.relative_to(library).parts[0] for path in binaries
    }
    assert (library / "edge/starter/manifest.json").exists()
    assert not {"trainer", "sklearn", "matplotlib"} & {path.name for path in library.iterdir()}
    installed = {each.name.lower(): each.version for each in distributions(path=[str(library)])}
    locked = dict(re.findall(r"^(\S+)==(\S+)", WHEELS_LOCK.read_text(), re.MULTILINE))
    assert {name.replace("_", "-"): it for name, it in installed.items()}.items() >= locked.items()
    assert "$" not in (root / "DEBIAN/control").read_text()


@pytest.mark.system
def test_systemd_accepts_the_units(root, tmp_path):
    analyze = require_program("systemd-analyze")
    units = root / "usr/lib/systemd/system"
    # The units depend on systemd's own, so the root needs those.
    shutil.copytree("/lib/systemd/system", units, symlinks=True, dirs_exist_ok=True)
    for program in ("labwc", "systemd-mount"):  # Only their presence is checked.
        shutil.copy("/bin/true", root / "usr/bin" / program)
    settings = Settings(service=ServiceSettings(allow=("10.1.2.0/24", "fd00::1")))
    (units / "penproof.service.d").mkdir()
    (units / "penproof.service.d/setup.conf").write_text(daemon_drop_in(settings, "mnt-key.mount"))

    names = ["penproof.service", "penproof-stick@sda1.service", "penproof-screen.service"]
    command = [analyze, "verify", "--man=no", "--recursive-errors=no", f"--root={root}", *names]
    ran = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert (ran.returncode, ran.stderr) == (0, "")

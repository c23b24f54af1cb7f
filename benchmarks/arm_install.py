"""Install the arm64 package in a Debian root with no network, and compare it with this computer.

The root runs on an emulated Cortex-A72, the Raspberry Pi 4's processor: that shows results, not
speed. It needs root, mmdebstrap and qemu-user-static.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.debian_roots import add_package_options, debian_root, run_with_arm
from deploy.build import RELEASES, build
from edge.bundle import STARTER
from edge.store.keys import Identity, StoreKey
from firmware_bridge import write_signature
from firmware_bridge.synthetic import SyntheticWriter
from trainer.fleet.customers import new_customer, write_pack
from trainer.fleet.keys import Keys
from trainer.fleet.office import HeadOffice

TOLERANCE = 1e-3

# onnxruntime crashes on import unless this describes an Arm processor.
CPUINFO = """\
processor\t: 0
Features\t: fp asimd evtstrm crc32 cpuid
CPU implementer\t: 0x41
CPU architecture: 8
CPU variant\t: 0x0
CPU part\t: 0xd08
CPU revision\t: 3
"""

SCORE = """\
import json, pathlib, sys
from edge import Verifier, read_signature
verifier, results = Verifier.load(), []
for writer in sorted(pathlib.Path(sys.argv[1]).iterdir()):
    template = verifier.enroll(map(read_signature, sorted(writer.glob("reference*"))))
    for probe in sorted(writer.glob("probe*")):
        result = verifier.verify(template, read_signature(probe))
        results.append((result.decision, result.score))
print(json.dumps(results))
"""

KIOSK = """\
set -ex
cd /work
[ "$(uname -m)" = aarch64 ]
if command -v cc; then exit 1; fi
dpkg --install penproof.deb
PYTHONPATH=/usr/lib/penproof python3 -S -c 'import evdev, serial, aiohttp'
PYTHONPATH=/usr/lib/penproof python3 -S score.py writers >scores.json
cp store.key /var/lib/penproof
penproof-setup --key-on-card --restore none --trust repo/root.json --time-zone Europe/London
penproof caught-up
penproof clock --confirm
[ "$(penproof doctor | grep Problem | grep -v 'no pen tablet')" = "" ]
penproof update repo
penproof enroll ada writers/0/reference*
penproof import bob.pack
penproof export bob.pack bob --overwrite
dpkg --install penproof.deb
dpkg --purge penproof
[ ! -e /usr/lib/penproof ]
dpkg --install penproof.deb
penproof verify ada writers/0/probe00.csv --json >verified.json || [ $? != 2 ]
"""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_package_options(parser)
    parser.add_argument("--release", choices=RELEASES, default="bookworm")
    parser.add_argument("--writers", type=int, default=20, help="each gives 10 attempts")
    args = parser.parse_args()
    base = debian_root(
        args.release, "arm64", ["python3", "libstdc++6", "passwd", "tzdata"], args.mirror
    )
    with tempfile.TemporaryDirectory() as scratch:
        root, work = Path(scratch, "root"), Path(scratch, "root/work")
        subprocess.run(["cp", "--archive", base, root], check=True)
        work.mkdir()
        deb = args.deb or build(Path(scratch), args.release, "arm64", args.mirror)
        shutil.copy(deb, work / "penproof.deb")
        _prepare(work, args.writers)
        run_with_arm(
            f"mount --rbind /dev {root}/dev; mount --rbind /proc {root}/proc\n"
            f"mount --bind {work}/cpuinfo {root}/proc/cpuinfo\n"
            f"env -i QEMU_CPU=$QEMU_CPU PATH=/usr/sbin:/usr/bin $(command -v chroot) {root}"
            " sh /work/kiosk.sh",
            network=False,
        )
        here = subprocess.check_output([sys.executable, work / "score.py", work / "writers"])
        arm = json.loads((work / "scores.json").read_text())
        verified = json.loads((work / "verified.json").read_text())

    pairs = list(zip(json.loads(here), arm, strict=True))
    pairs.append((pairs[0][0], (verified["decision"], verified["score"])))
    changed = sum(ours[0] != theirs[0] for ours, theirs in pairs)
    gap = max(abs(ours[1] - theirs[1]) for ours, theirs in pairs)
    print("installed, set up, updated, exchanged packs; the data outlived a purge")
    print(f"{len(pairs)} attempts, ending in {', '.join(sorted({each[0] for each in arm}))}")
    print(f"{changed} decisions differ; largest gap in score {gap:.2g} (tolerance {TOLERANCE:g})")
    sys.exit(changed > 0 or not gap <= TOLERANCE)


def _prepare(work, writers):
    for seed in range(writers):
        writer, folder = SyntheticWriter(seed), work / f"writers/{seed}"
        folder.mkdir(parents=True)
        for take in range(5):
            write_signature(writer.sign(take=take), folder / f"reference{take}.csv")
            write_signature(writer.sign(take % 2, 5 + take), folder / f"probe0{take}.csv")
            write_signature(writer.forge(take), folder / f"probe1{take}.csv")
    for name, text in (("cpuinfo", CPUINFO), ("score.py", SCORE), ("kiosk.sh", KIOSK)):
        (work / name).write_text(text)
    (processors := work.parent / "sys/devices/system/cpu").mkdir(parents=True)
    for name in ("possible", "present"):
        (processors / name).write_text("0\n")

    # With its key chosen here, the kiosk can be in the roster before it exists.
    key, office = StoreKey(), HeadOffice(work / "repo", Keys(work / "keys"))
    (work / "store.key").write_text(key.code)
    office.init()
    office.add_member("arm", Identity(key).public_line())
    office.publish(STARTER)
    bob = new_customer("bob", [SyntheticWriter(0).sign(take=take) for take in range(5)])
    write_pack(office, work / "bob.pack", [bob])


if __name__ == "__main__":
    main()

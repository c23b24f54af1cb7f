"""Damaged and hostile files are read or refused: no other error, no warning, no runaway memory.

For a longer run, set PENPROOF_FUZZ_ROUNDS to the number of damaged copies of each sample.
"""

import os
import random
import subprocess
import sys
from contextlib import suppress

import pytest

from firmware_bridge import UnusableSignature, parse_signature
from firmware_bridge.files import MAX_FILE_BYTES
from firmware_bridge.files.iso import write_iso
from tests.files import samples
from tests.files.support import parse

pytestmark = pytest.mark.filterwarnings("error")

ROUNDS = int(os.environ.get("PENPROOF_FUZZ_ROUNDS", "150"))
SAMPLES = {
    **{
        name: getattr(samples, name).encode()
        for name in ("SVC", "SUSIG", "CSV", "INKML", "WEB_PAD", "EVEMU", "EVTEST", "HWR")
    },
    "ISO": write_iso(parse(samples.CSV)),
    "rows": b"1 1 0 1\n2 2 8 0\n3 3 16 0\n4 4 24 0\n5 5 32 1\n",
    "events": b"Time;Pen X;Pen Y;Event;device_model\n0;1,5;1;down;A\n9;2;2;up;\n99;3;3;down;\n",
    "arrays": b'{"data":{"x":[1,2,3],"y":[1,2,3],"time":[0,8,99],"pen_status":[1,1,0]}}',
    "strokes": b'[{"x":[1,2],"y":[1,2]},{"x":[3],"y":[3]}]',
    "segments": b'[{"lx":2,"ly":2,"mx":1,"my":1},{"lx":4,"ly":4,"mx":3,"my":3}]',
    "timed InkML": b"""<ink><context><timestamp timeString="2020-01-01T00:00:01" timeOffset="1"/>
<traceFormat><channel name="X"/><channel name="Y"/><channel name="T"/><intermittentChannels>
<channel name="S"/></intermittentChannels></traceFormat></context>
<trace id="a" continuation="begin" timeOffset="0" duration="10">1 1 0 T, 2 2 10</trace>
<trace continuation="end" priorRef="#a">3 3 0 F, 4 4 10 T</trace>
<trace type="indeterminate" timeOffset="500">5 5 0</trace></ink>""",
}
PIECES = [
    *(bytes([byte]) for byte in b"\n,;\"'-.*#0 <>[]{}\0\xff"),
    *(word.encode() for word in ("1e999", "1e-320", "9e18", "nan", "null", "-1", "٣", "²", "1_0")),
    b"9" * 400,
    b"",
]


def damaged(data, rng):
    for _ in range(rng.randint(1, 4)):
        at, source = rng.randrange(len(data) + 1), rng.randrange(len(data) + 1)
        piece = rng.choice([*PIECES, rng.randbytes(1), *[data[source : source + 20]] * 4])
        data = data[:at] + piece + data[at + rng.choice([0, 1, 1, len(piece), 9]) :]
    return data


@pytest.mark.parametrize("name", SAMPLES)
def test_a_damaged_file_is_read_or_refused(name):
    rng, suffix = random.Random(name), ".hwr" if name == "HWR" else ""
    assert len(parse_signature(SAMPLES[name], suffix, 100)) > 1
    for _ in range(ROUNDS):
        with suppress(UnusableSignature):
            assert len(parse_signature(damaged(SAMPLES[name], rng), suffix, 100)) > 0


def filled(start, filling, end):
    return start + filling * ((MAX_FILE_BYTES - 100) // len(filling)) + end


HOSTILE_INKML = {
    "one point": lambda: filled("<ink><trace>", "1 ", "</trace></ink>"),
    "a wide character": lambda: filled(" <ink><trace>\U0001f600", "1 ", "</trace></ink>"),
    "a DTD": lambda: filled("<!DOCTYPE ink [<!ELEMENT ink (", "a|", "a)>]><ink/>"),
    "long attributes": lambda: (
        f'<ink xmlns:p="{"u" * 127}" ' + " ".join(f'p:a{n:0400}="b"' for n in range(19_000)) + "/>"
    ),
    "many names": lambda: (
        f'<ink xmlns:p="{"u" * 127}">'
        + "".join(f'<p:t{n} p:a{n}="b"/>' for n in range(19_900))
        + f"<trace>{'1 ' * 3_900_000}</trace></ink>"
    ),
    "a long namespace": lambda: (
        f'<ink xmlns="{"u" * 4_000_000}">{"".join(f"<a{n}/>" for n in range(100))}</ink>'
    ),
}
# A child's own peak: getrusage would count the memory of the process that forked it.
MEASURED = """import pathlib, re, sys
from edge.commands import main
assert main(["inspect", sys.argv[1]]) == 2
print(re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("kind", HOSTILE_INKML)
def test_a_huge_malformed_inkml_file_is_refused_within_100_mb(tmp_path, kind):
    (path := tmp_path / "huge.inkml").write_text(HOSTILE_INKML[kind](), "utf-8")
    ran = subprocess.run([sys.executable, "-c", MEASURED, path], capture_output=True, check=True)
    assert b"huge.inkml: " in ran.stderr
    assert int(ran.stdout) * 1024 < 100e6

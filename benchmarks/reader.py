"""What reading a pen costs: the reader's thread when idle and flat out, the decoders, and files.

python -m benchmarks.reader [--seconds S]
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from firmware_bridge import Signature, read_signature, write_signature
from firmware_bridge.capture import InkPoint, PenReader, PenSettings
from firmware_bridge.capture.segmenter import all_ink
from firmware_bridge.kernel.decoders import decoder_for
from firmware_bridge.simulation import SimulatedPad, Timing, evdev_events
from firmware_bridge.simulation.events import PEN
from firmware_bridge.simulation.firmware import FIRMWARE
from firmware_bridge.simulation.motion import pen_samples
from firmware_bridge.synthetic import SyntheticWriter

PEN_HZ = 250


class MeteredReader(PenReader):
    def cpu_s(self) -> float:
        """Of the reader's thread alone, so that the simulated pad does not count."""
        return time.clock_gettime(time.pthread_getcpuclockid(self._thread.ident or 0))


def idle_share(device: str, seconds: float) -> str:
    with MeteredReader(PenSettings(device=device)) as reader:
        time.sleep(4)  # The search slows to its last pace.
        before = reader.cpu_s()
        time.sleep(seconds)
        return f"{(reader.cpu_s() - before) / seconds:.3%} of a core ({reader.status.state})"


def serial_rate(protocol: str, signature: Signature) -> float:
    """Samples a CPU second, from the pty to live ink, with a wake-up for each packet."""
    with SimulatedPad(protocol) as pad, MeteredReader(PenSettings(device=pad.device)) as reader:
        reader.require_device()
        ink: list[InkPoint] = []
        reader.capture(ink.extend)
        packets = pad.firmware.packets(signature, Timing(PEN_HZ))
        expected = sum(sample.tip for sample in pen_samples(signature, PEN_HZ))
        time.sleep(0.1)
        before = reader.cpu_s()
        for _, packet in packets:
            pad.send(packet, then_wait_s=1 / (20 * PEN_HZ))
        time.sleep(0.3)
        if len(ink) != expected:
            raise SystemExit(f"{protocol}: {len(ink)} of {expected} ink samples arrived")
        return len(packets) / (reader.cpu_s() - before)


def best_s(work: Callable[[], object]) -> float:
    times = []
    for _ in range(20):
        started = time.process_time()
        work()
        times.append(time.process_time() - started)
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=6, help="length of each idle measurement")
    seconds = parser.parse_args().seconds
    signature = SyntheticWriter(1).sign()
    with tempfile.TemporaryDirectory() as folder, SimulatedPad() as pad:
        print("idle, evdev:", idle_share("auto", seconds))
        print("idle, serial:", idle_share(pad.device, seconds))
        print("idle, serial:", idle_share(f"line:{folder}/absent", seconds))
        for path in (Path(folder, "ink.csv"), Path(folder, "ink.inkml")):
            write_signature(signature, path)
            took = best_s(partial(read_signature, path))
            print(f"{path.suffix} of {len(signature)} samples: {took * 1000:.2f} ms")
    events = evdev_events(signature, Timing(PEN_HZ))
    took = best_s(lambda: all_ink(PEN.tablet, decoder_for(PEN).decode(events)))
    rates = {"evdev, events to signature": len(pen_samples(signature, PEN_HZ)) / took}
    rates |= {f"{name}, pty to live ink": serial_rate(name, signature) for name in FIRMWARE}
    for name, rate in rates.items():
        print(f"{name}: {rate:,.0f} samples a CPU second, {rate / PEN_HZ:.0f} times a 250 Hz pen")


if __name__ == "__main__":
    main()

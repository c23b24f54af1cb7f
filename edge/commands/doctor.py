"""Check this kiosk and its pad, and name the fix for whatever is wrong.

Scribble on the pad while it runs. Stop `penproof serve` first, since it holds the pad.
"""

import argparse
import subprocess
import sys
import time
from dataclasses import asdict
from pathlib import Path

from edge.cli import ERROR, add_json_option, report, say
from edge.commands._pen import add_device_option, pen_settings, place
from edge.commands._state import add_state_option
from edge.store.folder import has_had_store, why_no_store
from edge.store.settings import load_settings
from firmware_bridge.capture import DeviceError, DeviceStatus, PenReader, PenSettings
from firmware_bridge.capture.diagnosis import Diagnosis, diagnose
from firmware_bridge.pen import Report

REFRESH_S = 0.25
LIVE_REPORTS = 250


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_device_option(parser)
    parser.add_argument(
        "--seconds",
        type=float,
        default=5,
        metavar="S",
        help="how long to watch the pen (default 5)",
    )
    add_state_option(parser)
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    settings = pen_settings(args, load_settings(args.state).pen)
    status, pen = _watch(settings, args.seconds, args.state)
    problems = [*pen.problems, *_kiosk_problems(args.state)]
    # A pad is tried out before anybody is enrolled.
    if not has_had_store(args.state) and (unused := why_no_store(args.state)) in problems:
        problems.remove(unused)
        pen.advice.append(unused)
    facts = {
        "healthy": not problems,
        "device_state": status.state,
        "tablet": status.tablet and asdict(status.tablet),
        **asdict(pen),
        "problems": problems,
    }
    lines = [
        f"Pad: {status.state}",
        *_describe(status, pen),
        *(f"Problem: {problem}" for problem in problems),
        *(f"Advice: {advice}" for advice in pen.advice),
        *([] if problems else ["No problem found."]),
    ]
    report(args, facts, "\n".join(lines))
    return ERROR if problems else 0


def _watch(settings: PenSettings, seconds: float, state: Path) -> tuple[DeviceStatus, Diagnosis]:
    reports: list[Report] = []
    statuses: list[DeviceStatus] = []
    with PenReader(settings, statuses.append, reports.extend) as reader:
        place(reader, state)
        try:
            tablet = reader.require_device()
        except DeviceError as error:
            return DeviceStatus(error.state, str(error)), Diagnosis(problems=[str(error)])
        say(f"Scribble on {tablet.name} for {seconds:g} s.")
        until = time.monotonic() + seconds
        while time.monotonic() < until:
            time.sleep(REFRESH_S)
            _show_live(diagnose(tablet, settings, reports[-LIVE_REPORTS:]))
        _show_live(None)
    pen = diagnose(tablet, settings, reports)
    # A fault that has mended itself meanwhile is still worth knowing.
    faults = [status for status in statuses if not status.ready]
    pen.problems.extend(fault.message for fault in faults[:1])
    return (faults or statuses)[0], pen


def _show_live(pen: Diagnosis | None) -> None:
    if sys.stderr.isatty():
        line = (
            f"{_readings(pen)}, {'down' if pen.touching else 'up'}" if pen and pen.x_range else ""
        )
        print(f"\r{line}\x1b[K", end="", file=sys.stderr, flush=True)


def _readings(pen: Diagnosis) -> str:
    ranges = {"x": pen.x_range, "y": pen.y_range, "pressure": pen.pressure_range}
    seen = [f"{name} {span[0]:.0%} to {span[1]:.0%}" for name, span in ranges.items() if span]
    return ", ".join([f"{pen.rate_hz or 0:.0f} Hz", *seen])


def _describe(status: DeviceStatus, pen: Diagnosis) -> list[str]:
    lines = []
    if tablet := status.tablet:
        unit = "mm" if tablet.unit == "mm" else "device units"
        lines.append(f"  {tablet.name}, {tablet.width:.0f} x {tablet.height:.0f} {unit}")
        lines.append(
            "  calibrated to write on the signing screen"
            if tablet.placed
            else "  taken to be apart from the screen; if it is not, run `penproof calibrate`"
        )
    if pen.x_range:
        lines.append(f"  {pen.samples} samples, {_readings(pen)}")
        lines.append(
            f"  contact: {pen.contact_by_both} by button and pressure,"
            f" {pen.contact_by_button_only} by button only,"
            f" {pen.contact_by_pressure_only} by pressure only"
        )
    return lines


def _kiosk_problems(state: Path) -> list[str]:
    # In a process of its own, because a build for a newer processor dies on import.
    # It gets this process's path, since the package does not install into the system's Python.
    script = "import sys; sys.path = sys.argv[1:]; import edge, onnxruntime"
    trial = [sys.executable, "-B", "-c", script, *sys.path]
    if code := subprocess.run(trial, capture_output=True, check=False).returncode:
        return [f"onnxruntime does not start here (status {code}); reinstall on a 64-bit system"]
    from edge.kiosk.status import status

    return list(status(state)["problems"])

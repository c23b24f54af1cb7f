"""List the tablets, touch screens and serial ports that might take a signature."""

import argparse
from dataclasses import asdict

from edge.cli import add_json_option, report
from firmware_bridge.capture.inventory import Entry, inventory
from firmware_bridge.capture.settings import SERIAL_PROTOCOLS

NOTES = {
    "serial": f"PROTOCOL is one of {', '.join(SERIAL_PROTOCOLS)}",
    "not-permitted": "add this user to the input group and log in again",
    "unsupported": "it works only with its maker's SDK",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    entries = inventory()
    text = "\n".join(map(_describe, entries)) or "No tablet, touch screen or serial port found."
    report(args, {"devices": [asdict(entry) for entry in entries]}, text)
    return 0


def _describe(entry: Entry) -> str:
    details = [
        entry.path,
        f"{entry.width_mm:.0f} x {entry.height_mm:.0f} mm" if entry.width_mm else None,
        "pressure" if entry.pressure else None,
        "the default" if entry.default else None,
        f'--device "{entry.device}"' if entry.device else None,
        NOTES.get(entry.kind),
    ]
    return f"{entry.kind}: {entry.name}\n  {', '.join(filter(None, details))}"

"""List the tablets, signature pads, touch screens and serial ports that might take a signature."""

import argparse
from dataclasses import asdict

from edge.cli import add_json_option, report
from firmware_bridge.capture.inventory import FoundDevice, inventory


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    devices = inventory()
    text = "\n".join(map(_describe, devices)) or "No tablet, touch screen or serial port found."
    report(args, {"devices": [asdict(found) for found in devices]}, text)
    return 0


def _describe(found: FoundDevice) -> str:
    details = [
        found.path,
        f"{found.width_mm:.0f} x {found.height_mm:.0f} mm" if found.width_mm else None,
        "pressure" if found.pressure else None,
        "the default" if found.default else None,
        f'--device "{found.device}"' if found.device else None,
        found.note,
    ]
    return f"{found.kind}: {found.name}\n  {', '.join(filter(None, details))}"

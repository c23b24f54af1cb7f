"""Say what a signature file or a recording holds."""

import argparse

import numpy as np

from edge.cli import add_json_option, report
from edge.commands._files import add_file_options, read_as_told
from firmware_bridge.clock import sample_period
from firmware_bridge.files import READ_FORMATS, InkFile


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help=f"one of {READ_FORMATS}")
    add_file_options(parser)
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    facts = _facts(read_as_told(args, args.file))
    shown = {name: value for name, value in facts.items() if value is not None}
    report(args, facts if args.json else shown)
    return 0


def _facts(file: InkFile) -> dict[str, object]:
    ink = file.signature
    width, height = (round(float(np.ptp(values)), 2) for values in (ink.x, ink.y))
    period = sample_period(ink.t, ink.stroke_starts)
    return {
        "format": file.format,
        **file.facts,
        "strokes": len(ink.stroke_starts),
        "samples": len(ink),
        "duration_s": round(ink.duration_s, 3),
        "rate_hz": round(1 / period, 1) if period else None,
        "width_mm": width if ink.unit == "mm" else None,
        "height_mm": height if ink.unit == "mm" else None,
        "aspect_ratio": round(width / height, 3) if height else None,
        "pressure": ink.pressure is not None,
        "tilt": ink.tilt is not None,
        "device_model": ink.device,
        "may_be_upside_down": ink.may_be_upside_down,
    }

"""The report's pictures. They keep their meaning when printed in black and white."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from edge.arrays import Array
from edge.bundle import OperatingPoint
from edge.scoring.differences import NOTABLE, Curves, Differences
from firmware_bridge import Signature
from trainer.report.charts import data_address

INK, USUAL, MARK = "#14213d", "#7a8494", "#f2a541"
PAGE_INCHES = 7.0
FRAME_ASPECT = 2.2  # width to height, so that an attempt with twelve references fits on a page
MOST_PLACES = 6  # a reader can follow no more, and a forgery differs nearly everywhere

Aspect = Literal["shape", "speed", "pressure"]
ASPECTS: tuple[Aspect, ...] = ("shape", "speed", "pressure")


@dataclass(frozen=True)
class Place:
    """The samples `start:stop`, in which a signature differs notably from the references."""

    start: int
    stop: int
    multiples: dict[Aspect, float]  # of the references' own variation; the notable ones only


def notable_places(signature: Signature, differences: Differences | None) -> list[Place]:
    """Join each stroke's neighbouring stretches that differ notably, in the order of writing."""
    places: list[Place] = []
    for stretch in differences.stretches if differences else ():
        found = {a: m for a in ASPECTS if (m := getattr(stretch, a) or 0) >= NOTABLE}
        follows_on = places and places[-1].stop == stretch.start
        if found and follows_on and stretch.start not in signature.stroke_starts:
            before = places.pop()
            found = {
                a: m for a in ASPECTS if (m := max(found.get(a, 0), before.multiples.get(a, 0)))
            }
            places.append(Place(before.start, stretch.stop, found))
        elif found:
            places.append(Place(stretch.start, stretch.stop, found))
    return places


def strongest(places: Sequence[Place]) -> list[Place]:
    ranked = sorted(places, key=lambda place: -max(place.multiples.values()))
    return sorted(ranked[:MOST_PLACES], key=lambda place: place.start)


def extent(signatures: Sequence[Signature]) -> tuple[float, float]:
    """The width and height of a frame that holds any one of these signatures."""
    width, height = np.max([(np.ptp(each.x), np.ptp(each.y)) for each in signatures], axis=0)
    frame_width = 1.12 * max(width, height * FRAME_ASPECT) or 1
    return frame_width, frame_width / FRAME_ASPECT


def ink(
    signature: Signature,
    frame: tuple[float, float],
    marked: Sequence[Place] = (),
    numbered: Sequence[Place] = (),
) -> str:
    figure = Figure(figsize=(PAGE_INCHES / 2, PAGE_INCHES / 2 * frame[1] / frame[0]))
    axes = figure.add_axes((0, 0, 1, 1))
    x, y = (values - (values.min() + values.max()) / 2 for values in (signature.x, signature.y))
    for stroke in signature.strokes:
        for place in marked:
            part = slice(max(place.start, stroke.start), min(place.stop + 1, stroke.stop))
            if part.start < place.stop:
                axes.plot(x[part], y[part], color=MARK, alpha=0.6, lw=7, solid_capstyle="round")
        dot = "." if stroke.stop - stroke.start == 1 else ""
        axes.plot(x[stroke], y[stroke], color=INK, lw=1.1, marker=dot, zorder=3)
    for number, place in enumerate(numbered, start=1):
        middle = (place.start + place.stop) // 2
        _number(
            axes, number, (x[middle], y[middle]), rise=13 if y[middle] < 0.3 * frame[1] else -13
        )
    axes.set(xlim=(-frame[0] / 2, frame[0] / 2), ylim=(-frame[1] / 2, frame[1] / 2))
    axes.set_axis_off()
    return data_address(figure)


def over_time(
    signature: Signature, differences: Differences | None, numbered: Sequence[Place]
) -> str:
    """Speed and pressure, beside the references' where the bundle aligns them."""
    seconds = signature.t - signature.t[0]
    curves = _curves(signature, differences)
    figure = Figure(figsize=(PAGE_INCHES, 0.65 + 0.72 * len(curves)), layout="constrained")
    rows = figure.subplots(len(curves), sharex=True, squeeze=False)[:, 0]
    for axes, (name, curve) in zip(rows, curves.items(), strict=True):
        for stroke in signature.strokes:
            (own,) = axes.plot(seconds[stroke], curve.signed[stroke], color=INK, lw=1.2, zorder=3)
            lines = {"this signature": own}
            if curve.usual:
                (usual,) = axes.plot(
                    seconds[stroke], curve.usual[stroke], "--", color=USUAL, lw=1.2
                )
                lines["the references, at the same place in the signature"] = usual
        for place in numbered:
            axes.axvspan(*seconds[[place.start, place.stop - 1]], color=MARK, alpha=0.25, lw=0)
        words = ["slow", "fast"] if name == "Speed" else ["light", "hard"]
        low, high = axes.get_ylim()
        axes.set_yticks([low + (high - low) * share for share in (0.1, 0.9)], words, fontsize=8)
        axes.set_ylabel(name, fontsize=9)
        axes.tick_params(labelsize=8, left=False)
        axes.spines[["top", "right"]].set_visible(False)
    for number, place in enumerate(numbered, start=1):
        middle = seconds[[place.start, place.stop - 1]].mean()
        _number(rows[0], number, (middle, rows[0].get_ylim()[1]), rise=0)
    rows[-1].set_xlabel("Seconds from the first touch. A gap is a lift of the pen.", fontsize=8)
    figure.legend(
        lines.values(), lines.keys(), loc="outside upper left", ncols=2, fontsize=8, frameon=False
    )
    return data_address(figure)


def score_scale(score: float, point: OperatingPoint) -> str:
    margin = max(point.accept - point.reject, 1)
    low, high = min(point.reject - margin, score), max(point.accept + margin, score)
    room = 0.08 * (high - low)  # for half of the score's label
    low, high = min(low, score - room), max(high, score + room)
    figure = Figure(figsize=(PAGE_INCHES, 0.75))
    axes = figure.add_axes((0.005, 0.27, 0.99, 0.33))
    for start, stop, words, colour in (
        (low, point.reject, "rejected", "#f3d3c4"),
        (point.reject, point.accept, "for a teller", "#eceff3"),
        (point.accept, high, "accepted", "#cfe5f3"),
    ):
        if start < stop:
            axes.axvspan(start, stop, facecolor=colour, edgecolor=USUAL, lw=0.6)
            axes.text((start + stop) / 2, 0.45, words, ha="center", va="center", fontsize=8)
    axes.plot(score, 1.15, "v", color=INK, clip_on=False)
    axes.text(score, 1.5, f"Score {score:.2f}", ha="center", fontsize=9, weight="bold")
    ticks = [point.reject, point.accept]
    axes.set_xticks(ticks, [f"{tick:.3g}" for tick in ticks], fontsize=8)
    axes.set(xlim=(low, high), ylim=(0, 1), yticks=[], frame_on=False)
    return data_address(figure)


def _curves(signature: Signature, differences: Differences | None) -> dict[str, Curves]:
    curves = {"Speed": differences.speed if differences else Curves(tuple(_speed(signature)), ())}
    if differences and differences.pressure:
        curves["Pressure"] = differences.pressure
    elif signature.pressure is not None:
        curves["Pressure"] = Curves(tuple(signature.pressure), ())
    return curves


def _speed(signature: Signature) -> Array:
    steps, seconds = np.hypot(np.diff(signature.x), np.diff(signature.y)), np.diff(signature.t)
    speed = np.append(np.nan, steps / np.where(seconds > 0, seconds, np.nan))
    speed[signature.stroke_starts] = np.nan
    return np.asarray(speed)


def _number(axes: Axes, number: int, at: tuple[float, float], rise: float) -> None:
    axes.annotate(
        str(number),
        at,
        (0, rise),
        textcoords="offset points",
        ha="center",
        va="center",
        fontsize=7,
        weight="bold",
        bbox={"boxstyle": "circle,pad=0.2", "facecolor": "white", "edgecolor": INK, "lw": 0.6},
        arrowprops={"arrowstyle": "-", "color": INK, "lw": 0.5, "shrinkA": 0, "shrinkB": 0},
        zorder=4,
    )

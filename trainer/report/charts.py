"""The report's charts, each an SVG picture in a data address."""

import base64
import io
from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import expit, ndtri

from edge.arrays import Array
from edge.bundle import OperatingPoint
from trainer.report.studies import Maps
from trainer.report.tradeoff import Rate, reliability

# These stay apart for colour-blind readers.
COLOURS = {"genuine": "#0072b2", "skilled": "#d55e00", "random": "#777777"}
LABELS = {"genuine": "genuine", "skilled": "skilled forgeries", "random": "random forgeries"}
DET_TICKS = np.array([0.1, 0.5, 1, 2, 5, 10, 20, 40, 60])
DET_POINTS = 400

Pooled = Mapping[str, Array]  # by kind


def det(scores: Pooled, points: Mapping[str, OperatingPoint]) -> str:
    axes = _axes("forgeries accepted (FAR), %", "genuine not accepted (FRR), %")
    genuine = np.sort(scores["genuine"])
    limits = ndtri([0.0005, 0.7])

    def place(forged: Array, thresholds: Array) -> Array:
        accepted = 1 - np.sort(forged).searchsorted(thresholds) / len(forged)
        return np.asarray(ndtri([accepted, genuine.searchsorted(thresholds) / len(genuine)]))

    forgeries = {kind: each for kind, each in scores.items() if kind != "genuine"}
    for kind, forged in forgeries.items():
        # Evenly spaced on the chart's own scale, so that the tails keep their detail.
        shares = expit(np.linspace(-8, 8, DET_POINTS))
        thresholds = np.sort(np.append(np.quantile(forged, shares), np.quantile(genuine, shares)))
        axes.plot(*place(forged, thresholds).clip(-9, 9), color=COLOURS[kind], label=LABELS[kind])
    hardest = next(iter(forgeries.values()))
    for name, point in points.items():
        x, y = place(hardest, np.array(point.accept)).clip(*limits)
        axes.plot(x, y, "o", color="black", clip_on=False)
        axes.annotate(name, (x, y), (6, 4), textcoords="offset points")
    axes.plot(limits, limits, ":", color="grey", label="equal error")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(ndtri(DET_TICKS / 100), [f"{tick:g}" for tick in DET_TICKS])
    axes.set(xlim=limits, ylim=limits)
    return _picture(axes)


def distributions(scores: Pooled, point: OperatingPoint) -> str:
    axes = _axes("score", "share of its kind, %")
    ends = np.array([np.percentile(each, [0.5, 99.5]) for each in scores.values()])
    edges = np.linspace(ends.min() - 1e-6, ends.max() + 1e-6, 50)
    for kind, each in scores.items():
        shares = 100 * np.histogram(each.clip(edges[0], edges[-1]), edges)[0] / len(each)
        axes.stairs(shares, edges, fill=True, alpha=0.55, color=COLOURS[kind], label=LABELS[kind])
    axes.axvline(point.reject, color="black", linestyle=":", label="rejected below")
    axes.axvline(point.accept, color="black", label="accepted from")
    axes.set(xlim=edges[[0, -1]])
    return _picture(axes)


def calibration(genuine: Array, forged: Array, is_ratio: bool) -> str:
    axes = _axes("score", "chance of being genuine, %")
    scores, shares = reliability(genuine, forged)
    axes.plot(scores, 100 * shares, "o-", color=COLOURS["genuine"], label="observed")
    if is_ratio:
        span = np.linspace(scores[0], scores[-1], 200)
        axes.plot(span, 100 * expit(span), ":", color="black", label="claimed by the score")
    return _picture(axes)


def references(rates: Mapping[int, Rate], kind: str) -> str:
    axes = _axes("references", "EER, %")
    eer, low, high = np.transpose(list(rates.values()))
    axes.plot(list(rates), eer, "o-", color=COLOURS[kind], label=LABELS[kind])
    axes.fill_between(list(rates), low, high, alpha=0.2, color=COLOURS[kind], label="95% interval")
    axes.set(xticks=list(rates), ylim=(0, None))
    return _picture(axes)


def scatter(points: Array, maps: Maps) -> str:
    axes = _axes("", "")
    for chosen, marker, kind in ((maps.genuine, "o", "genuine"), (~maps.genuine, "x", "skilled")):
        colours = [f"C{writer}" for writer in maps.writer[chosen]]
        axes.scatter(points[chosen, 0], points[chosen, 1], s=16, c=colours, marker=marker)
        axes.scatter([], [], s=16, c="black", marker=marker, label=LABELS[kind])
    axes.set(xticks=[], yticks=[])
    return _picture(axes)


def _axes(x_label: str, y_label: str) -> Axes:
    axes = Figure(figsize=(5.4, 4.2), layout="constrained").add_subplot()
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.grid(alpha=0.25)
    return axes


def _picture(axes: Axes) -> str:
    axes.legend(fontsize="small")
    figure = axes.get_figure(root=True)
    assert figure
    return data_address(figure)


def data_address(figure: Figure) -> str:
    file = io.BytesIO()
    figure.savefig(file, format="svg", metadata={"Date": None, "Creator": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(file.getvalue()).decode()}"

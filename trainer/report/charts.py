"""The report's charts, each an SVG picture in a data address."""

import base64
import io
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import expit, ndtri

from edge.arrays import Array
from edge.bundle import OperatingPoint
from trainer.report.studies import Maps
from trainer.report.tradeoff import ErrorRate, reliability

# These stay apart for colour-blind readers.
COLOURS = {"genuine": "#0072b2", "skilled": "#d55e00", "random": "#777777"}
LABELS = {"genuine": "genuine", "skilled": "skilled forgeries", "random": "random forgeries"}
DET_TICKS = np.array([0.1, 0.5, 2, 5, 10, 20, 40, 60])
DET_LIMITS = ndtri([0.0005, 0.7])
DET_POINTS = 400

Pooled = Mapping[str, Array]  # by kind


def det(scores: Pooled, points: Mapping[str, OperatingPoint]) -> str:
    """Draw a DET curve for each kind of forgery, with a dot for each operating point."""
    axes = _det_axes()
    forgeries = [kind for kind in scores if kind != "genuine"]
    for kind in forgeries:
        _det_curve(axes, scores, kind, color=COLOURS[kind], label=LABELS[kind])
    for name, point in points.items():
        axes.annotate(
            name, _det_dot(axes, scores, forgeries[0], point), (6, 4), textcoords="offset points"
        )
    return _picture(axes)


def det_of_bundles(bundles: Mapping[str, tuple[Pooled, OperatingPoint]], kind: str) -> str:
    """Draw two bundles' curves for one kind of forgery, the first dashed."""
    axes = _det_axes()
    styles = [("--", COLOURS["random"]), ("-", COLOURS["genuine"])]
    for (name, (scores, point)), (line, colour) in zip(bundles.items(), styles, strict=True):
        _det_curve(axes, scores, kind, color=colour, linestyle=line, label=name)
        _det_dot(axes, scores, kind, point, colour)
    return _picture(axes)


def _det_axes() -> Axes:
    axes = _axes("forgeries accepted (FAR), %", "genuine not accepted (FRR), %")
    axes.plot(DET_LIMITS, DET_LIMITS, ":", color="grey", label="equal error")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(ndtri(DET_TICKS / 100), [f"{tick:g}" for tick in DET_TICKS])
    axes.set(xlim=DET_LIMITS, ylim=DET_LIMITS)
    return axes


def _det_curve(axes: Axes, scores: Pooled, kind: str, **style: Any) -> None:
    # Evenly spaced on the chart's own scale, so that the tails keep their detail.
    shares = expit(np.linspace(-8, 8, DET_POINTS))
    thresholds = np.sort(np.ravel([np.quantile(scores[k], shares) for k in (kind, "genuine")]))
    axes.plot(*_det_places(scores, kind, thresholds).clip(-9, 9), **style)


def _det_dot(
    axes: Axes, scores: Pooled, kind: str, point: OperatingPoint, colour: str = "black"
) -> tuple[float, float]:
    x, y = _det_places(scores, kind, np.array(point.accept)).clip(*DET_LIMITS)
    axes.plot(x, y, "o", color=colour, clip_on=False)
    return x, y


def _det_places(scores: Pooled, kind: str, thresholds: Array) -> Array:
    forged, genuine = (
        np.sort(scores[k]).searchsorted(thresholds) / len(scores[k]) for k in (kind, "genuine")
    )
    return np.asarray(ndtri([1 - forged, genuine]))


def distributions(scores: Pooled, point: OperatingPoint) -> str:
    """Draw a histogram of each kind's scores."""
    axes = _axes("score", "share of its kind, %")
    ends = np.array([np.percentile(each, [0.5, 99.5]) for each in scores.values()])
    edges = np.linspace(ends.min() - 1e-6, ends.max() + 1e-6, 50)
    for kind, each in scores.items():
        shares = 100 * np.histogram(each.clip(edges[0], edges[-1]), edges)[0] / len(each)
        axes.stairs(shares, edges, fill=True, alpha=0.55, color=COLOURS[kind], label=LABELS[kind])
    axes.axvline(point.reject, color="black", linestyle=":", label="rejected below")
    axes.axvline(point.accept, color="black", label="accepted from")
    axes.set(xlim=edges[[0, -1]])
    axes.locator_params(nbins=7)
    return _picture(axes)


def calibration(genuine: Array, forged: Array, is_ratio: bool) -> str:
    """Draw how often each score is genuine, beside what a likelihood ratio claims."""
    axes = _axes("score", "chance of being genuine, %")
    scores, shares = reliability(genuine, forged)
    axes.plot(scores, 100 * shares, "o-", color=COLOURS["genuine"], label="observed")
    if is_ratio:
        span = np.linspace(scores[0], scores[-1], 200)
        axes.plot(span, 100 * expit(span), ":", color="black", label="claimed by the score")
    return _picture(axes)


def references(rates: Mapping[int, ErrorRate], kind: str) -> str:
    """Draw the EER for each number of references."""
    axes = _axes("references", "EER, %")
    eer, low, high = np.transpose(list(rates.values()))
    axes.plot(list(rates), eer, "o-", color=COLOURS[kind], label=LABELS[kind])
    axes.fill_between(list(rates), low, high, alpha=0.2, color=COLOURS[kind], label="95% interval")
    axes.set(xticks=list(rates), ylim=(0, None))
    return _picture(axes)


def scatter(points: Array, maps: Maps) -> str:
    """Draw one t-SNE map, in a colour for each writer."""
    axes = _axes("", "")
    for chosen, marker, kind in ((maps.genuine, "o", "genuine"), (~maps.genuine, "x", "skilled")):
        colours = [f"C{writer}" for writer in maps.writer[chosen]]
        axes.scatter(points[chosen, 0], points[chosen, 1], s=16, c=colours, marker=marker)
        axes.scatter([], [], s=16, c="black", marker=marker, label=LABELS[kind])
    axes.set(xticks=[], yticks=[])
    return _picture(axes)


def _axes(x_label: str, y_label: str) -> Axes:
    # Small, so that the lettering can still be read when the chart is as narrow as a phone.
    axes = Figure(figsize=(4.4, 3.9), layout="constrained").add_subplot()
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.grid(alpha=0.25)
    return axes


def _picture(axes: Axes) -> str:
    figure = axes.get_figure(root=True)
    assert figure
    figure.legend(
        loc="outside lower center",
        ncols=3,
        fontsize="small",
        frameon=False,
        columnspacing=1,
        handlelength=1.4,
    )
    return data_address(figure)


def data_address(figure: Figure) -> str:
    file = io.BytesIO()
    figure.savefig(file, format="svg", metadata={"Date": None, "Creator": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(file.getvalue()).decode()}"

"""W3C InkML. Its y grows downwards."""

import re
from dataclasses import dataclass
from xml.etree.ElementTree import Element, ParseError, tostring

import numpy as np
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from firmware_bridge.channels import unit_pressure
from firmware_bridge.clock import PAUSE_S
from firmware_bridge.errors import UnusableSignature
from firmware_bridge.files import iso, lifts
from firmware_bridge.files.columns import MAX_ROWS, MAX_STROKES, device_name, limit
from firmware_bridge.files.hints import Hints
from firmware_bridge.files.inkml_contexts import Context, InkmlDocument, number, tag
from firmware_bridge.files.inkml_traces import TraceDecoder
from firmware_bridge.files.timing import checked_rate, end_to_end, sample_times
from firmware_bridge.signature import Floats, Signature

NAMESPACE = "http://www.w3.org/2003/InkML"
DEVICE_NOTE = "deviceModel"
MM_PER: dict[str, float] = {
    "m": 1000,
    "cm": 10,
    "mm": 1,
    "in": 25.4,
    "pt": 25.4 / 72,
    "pc": 25.4 / 6,
    "himetric": 0.01,
}
DEGREES_PER = {"deg": 1.0, "rad": 180 / np.pi}
UNITS = {"X": MM_PER, "Y": MM_PER, "T": {"s": 1000.0}, "OTx": DEGREES_PER, "OTy": DEGREES_PER}
# A light stroke may lose its force for a sample or two. So many in a row are a pen in the air.
HOVER_SAMPLES = 3

# One character beyond ASCII can make every copy of a long text four times as large.
MAX_WIDE_CHARACTERS = 2_000_000
# Each character of a name costs several bytes once it is parsed.
MAX_TAG_CHARACTERS = 1_000_000
_TAG = re.compile(r"""<(?!!)(?:[^<>"']++|"[^"<]*+"|'[^'<]*+')*+""")
# The parser copies a namespace into every name, and an attribute's default into every element.
_MULTIPLIES = re.compile(
    r"""xmlns(?:[^=\s]{64}|[^=\s]*+\s*+=\s*+(?:"[^"]{128}|'[^']{128}))|<!ATTLIST|<!ELEMENT"""
    r"|<[^<>\s]{256}"
)


@dataclass(frozen=True, slots=True)
class _Piece:
    """One <trace> element: a stroke, or a part of one."""

    context: Context
    counts: dict[str, Floats]
    stroke: int  # shared with the traces that it continues
    offset_ms: float | None
    duration_ms: float | None
    may_hover: bool

    def __len__(self) -> int:
        return len(self.counts["X"])

    def values(self, name: str) -> Floats:
        """In millimetres, milliseconds or degrees, where the channel's unit is known."""
        channel = self.context.format.channels[name]
        return self.counts[name] * (channel.scale * UNITS[name].get(channel.unit, 1))

    @property
    def in_mm(self) -> bool:
        return all(self.context.format.channels[name].unit in MM_PER for name in "XY")

    def touching(self, has_force: bool) -> lifts.Flags:
        if "S" in self.counts:
            return self.counts["S"] > 0
        if "F" not in self.counts or not (has_force or self.may_hover):
            return np.ones(len(self), dtype=bool)
        pressed = self.counts["F"] > 0
        run = pressed.cumsum()
        in_the_air = 1 if self.may_hover else HOVER_SAMPLES
        is_brief: lifts.Flags = np.bincount(run, ~pressed)[run] < in_the_air
        return pressed | is_brief


def read_inkml(text: str, hints: Hints) -> Signature:
    root = _parsed(text)
    traces = _traces(InkmlDocument(root))
    if not traces:
        raise UnusableSignature("the file holds no ink")
    if len({trace.in_mm for trace in traces}) > 1:
        raise UnusableSignature("some traces have a unit of length and others have none")
    # A channel counts only if every trace has it.
    shared = set.intersection(*(set(trace.counts) for trace in traces))
    stamps_ms, is_placed = _stamps_ms(traces, "T" in shared, hints.rate_hz)
    ranks = [each[0] for each in stamps_ms] if is_placed else [trace.stroke for trace in traces]
    order = np.argsort(ranks, kind="stable")
    traces, stamps = [traces[at] for at in order], np.concatenate([stamps_ms[at] for at in order])

    stroke = np.repeat([trace.stroke for trace in traces], [len(trace) for trace in traces])
    if not is_placed:
        stamps = end_to_end(stamps / 1000, lifts.starts_where(np.diff(stroke) != 0)) * 1000
    has_force = "F" in shared and any(trace.counts["F"].any() for trace in traces)
    touching = np.concatenate([trace.touching(has_force) for trace in traces])
    rows, starts = lifts.ink_between_hover(touching)
    starts = np.union1d(starts, lifts.starts_where(np.diff(stroke[rows]) != 0))

    def joined(name: str) -> Floats:
        return np.concatenate([trace.values(name) for trace in traces])[rows]

    x, y = joined("X"), -joined("Y")
    stamps_s = (stamps[rows] - stamps[0]) / 1000
    if "S" not in shared:
        ink = lifts.InkedRows(np.arange(len(rows)), starts)
        starts = lifts.with_lifts_at_gaps(ink, stamps_s, x, y).stroke_starts
    return Signature(
        t=sample_times(stamps_s, x, y, starts, hints.rate_hz),
        x=x,
        y=y,
        stroke_starts=starts,
        unit="mm" if traces[0].in_mm else "device",
        pressure=_pressure(traces, rows) if "F" in shared else None,
        tilt=np.column_stack([joined("OTx"), -joined("OTy")]) if {"OTx", "OTy"} <= shared else None,
        device=device_name(root.findtext(f"{{*}}annotation[@type='{DEVICE_NOTE}']", "")),
    )


def _parsed(text: str) -> Element:
    limit(text.count("<"), 2 * MAX_STROKES, "tags")
    limit(text.count("="), 2 * MAX_STROKES, "attributes")
    limit(text.count(","), MAX_ROWS, "points")
    in_tags = sum(found.end() - found.start() for found in _TAG.finditer(text))
    limit(in_tags, MAX_TAG_CHARACTERS, "characters in tags")
    if not text.isascii() or "&#" in text:
        limit(len(text), MAX_WIDE_CHARACTERS, "characters and is not plain ASCII")
    if _MULTIPLIES.search(text):
        raise UnusableSignature("the XML has a DTD of its own, or an over-long name or namespace")
    try:
        root = fromstring(text.lstrip())
    except (ParseError, DefusedXmlException) as error:
        raise UnusableSignature(f"not readable XML: {str(error)[:100]}") from None
    if tag(root).startswith("SignatureSign"):
        raise iso.unread_edition("the XML encoding of ISO/IEC 19794-7:2014 or 2021")
    if tag(root) != "ink":
        raise UnusableSignature(f"not InkML: the root element is <{tag(root)[:20]}>, not <ink>")
    return root


def _traces(document: InkmlDocument) -> list[_Piece]:
    traces: list[_Piece] = []
    # The strokes that a later trace may continue, by the trace that each has reached.
    open_strokes: dict[Element | None, tuple[int, TraceDecoder]] = {}
    previous = None
    for element, context in document.traces():
        if element.get("type") == "penUp":
            continue
        stroke, decoder = len(traces), TraceDecoder(context.format)
        continuation = element.get("continuation")
        if continuation in ("middle", "end"):
            prior = document.referred(element, "priorRef") if element.get("priorRef") else previous
            if prior not in open_strokes:
                raise UnusableSignature("a trace continues one that does not begin before it")
            stroke, decoder = open_strokes.pop(prior)
            context = Context(decoder.format, context.origin_ms)
        if continuation in ("begin", "middle"):
            open_strokes[previous := element] = stroke, decoder
        trace = _Piece(
            context,
            decoder.decode(element.text or ""),
            stroke,
            number(element, "timeOffset"),
            number(element, "duration"),
            may_hover=element.get("type") == "indeterminate",
        )
        traces.append(trace)
    return [trace for trace in traces if len(trace)]


def _stamps_ms(
    traces: list[_Piece], has_time: bool, rate_hz: float | None
) -> tuple[list[Floats], bool]:
    """Each trace's times, and whether they are on one clock or hold only within a stroke."""
    stamps = [trace.values("T") for trace in traces] if has_time else []
    if not any(np.ptp(each) for each in stamps) and any(len(trace) > 1 for trace in traces):
        stamps = [
            np.arange(len(trace), dtype=np.float64) * _step_ms(trace, rate_hz) for trace in traces
        ]
    elif not stamps:
        stamps = [np.zeros(1)] * len(traces)
    elif any(each[0] for each in stamps) and not _overlap(stamps):
        return stamps, True
    starts = [trace.context.origin_ms + (trace.offset_ms or 0) for trace in traces]
    is_placed = len(set(starts)) > 1
    if not is_placed and any(each[0] for each in stamps):
        return stamps, True
    reached: dict[int, float] = {}
    for at, trace in enumerate(traces):
        if trace.stroke in reached and not (is_placed and trace.offset_ms is not None):
            starts[at] = reached[trace.stroke] - stamps[at][0]
        stamps[at] = own = stamps[at] + starts[at]
        reached[trace.stroke] = own[-1] + (own[-1] - own[0]) / max(len(own) - 1, 1)
    if is_placed and _overlap(stamps):
        raise UnusableSignature(
            "by their timeOffset and their rate, two traces overlap in time; check --rate"
        )
    return stamps, is_placed


def _step_ms(trace: _Piece, rate_hz: float | None) -> float:
    if trace.duration_ms:
        return trace.duration_ms / max(len(trace) - 1, 1)
    if len(trace) == 1:
        return 0.0
    return 1000 / checked_rate(trace.context.format.rate_hz if rate_hz is None else rate_hz)


def _overlap(stamps_ms: list[Floats]) -> bool:
    """Whether a trace starts before the last has ended, by more than a host's jitter explains."""
    first, last = np.array(sorted((each[0], each[-1]) for each in stamps_ms)).T
    jitter = np.minimum(1000 * PAUSE_S, (last - first) / 2)
    return bool((first[1:] < (last - jitter)[:-1]).any())


def _pressure(traces: list[_Piece], rows: lifts.Indices) -> Floats | None:
    tops = [trace.context.format.channels["F"].maximum or 0 for trace in traces]
    if min(tops) <= 0:
        return unit_pressure(np.concatenate([trace.counts["F"] for trace in traces])[rows])
    shares = [trace.counts["F"].clip(0, top) / top for trace, top in zip(traces, tops, strict=True)]
    return unit_pressure(np.concatenate(shares)[rows], 1)


def _device_annotation(device: str) -> str:
    note = Element("annotation", type=DEVICE_NOTE)
    note.text = device_name(device)
    return f"  {tostring(note, 'unicode')}"


def write_inkml(signature: Signature) -> bytes:
    """Return the signature as a W3C InkML document in UTF-8, to six decimal places."""
    length = f'units="{"mm" if signature.unit == "mm" else "dev"}"'
    channels = [
        ("X", length, signature.x),
        ("Y", length, -signature.y),
        ("T", 'units="ms" respectTo="#start"', (signature.t - signature.t[0]) * 1000),
    ]
    if signature.pressure is not None:
        channels.append(("F", 'min="0" max="1"', signature.pressure))
    if signature.tilt is not None:
        channels.append(("OTx", 'units="deg"', signature.tilt[:, 0]))
        channels.append(("OTy", 'units="deg"', -signature.tilt[:, 1]))
    table = np.column_stack([values for *_, values in channels]).tolist()
    points = [" ".join(f"{value:z.6f}".rstrip("0").rstrip(".") for value in row) for row in table]
    lines = [
        '<?xml version="1.0" encoding="UTF-8"?>',
        f'<ink xmlns="{NAMESPACE}">',
        '  <definitions><timestamp xml:id="start" time="0"/></definitions>',
        *([] if signature.device is None else [_device_annotation(signature.device)]),
        "  <context><traceFormat>",
        *(f'    <channel name="{name}" type="decimal" {facts}/>' for name, facts, _ in channels),
        # The tip is down throughout, so no reader need guess from force or time.
        '    <intermittentChannels><channel name="S" type="boolean" default="T"/>'
        "</intermittentChannels>",
        "  </traceFormat></context>",
        *(f"  <trace>{', '.join(points[stroke])}</trace>" for stroke in signature.strokes),
        "</ink>",
    ]
    return "\n".join([*lines, ""]).encode()

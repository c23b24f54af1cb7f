"""Recordings made by evemu-record and evtest, played through the decoders that read a live pen."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace

from firmware_bridge.capture.segmenter import all_ink
from firmware_bridge.errors import UnusableSignature
from firmware_bridge.files.columns import device_name
from firmware_bridge.kernel import events as ev
from firmware_bridge.kernel.decoders import decoder_for
from firmware_bridge.kernel.events import Axis, Capabilities, InputEvent
from firmware_bridge.signature import Signature

_TIME, _HEX, _INT = r"(\d{1,12}\.\d{1,9})", r"([0-9a-fA-F]{1,4})", r"(-?\d{1,10})"
EVEMU_EVENT = re.compile(rf"E:\s+{_TIME}\s+{_HEX}\s+{_HEX}\s+{_INT}(?:\s|#|$)")
EVEMU_AXIS = re.compile(rf"^A: {_HEX} {_INT} {_INT} \S+ \S+(?: {_INT})?", re.MULTILINE)
EVEMU_NAME = re.compile(r"^N: (.*)", re.MULTILINE)
EVEMU_ID = re.compile(rf"^I: {_HEX} {_HEX} {_HEX}", re.MULTILINE)
EVEMU_DIRECT = re.compile(r"^P: .[2367abef]", re.MULTILINE)
EVTEST_EVENT = re.compile(
    rf"Event: time {_TIME}, (?:type {_INT} \(.{{0,40}}?\), code {_INT} \(.{{0,40}}?\), value"
    rf" (-?[0-9a-f]{{1,10}})\s*$|[-+>]+ (SYN_\w+|EV_\w+|Report Sync|Config Sync) )"
)
EVTEST_AXIS = re.compile(
    rf"Event code {_INT} .{{0,40}}\n +Value +{_INT}\n +Min +{_INT}\n +Max +{_INT}\n"
    rf"(?: +Fuzz .*\n)?(?: +Flat .*\n)?(?: +Resolution +{_INT})?"
)
EVTEST_NAME = re.compile(r'^Input device name: "(.*)"', re.MULTILINE)
EVTEST_ID = re.compile(rf"^Input device ID: bus 0x{_HEX} vendor 0x{_HEX} product 0x{_HEX}", re.M)
EVTEST_SYNCS = {
    "SYN_REPORT": ev.SYN_REPORT,
    "Report Sync": ev.SYN_REPORT,
    "SYN_DROPPED": ev.SYN_DROPPED,
    # Some versions look a sync's code up among the names of event types.
    "EV_SYN": ev.SYN_REPORT,
    "EV_ABS": ev.SYN_DROPPED,
}
MAIL_QUOTE = re.compile(r"^(?:[ \t]*+>)++ ?", re.MULTILINE)


@dataclass(frozen=True)
class Recording:
    device: Capabilities
    events: list[InputEvent]
    is_described: bool  # by a header with the device's name, its IDs and its ranges

    def signature(self) -> Signature:
        if self.device.kind is None:
            raise UnusableSignature("there is no ink: the recording holds no pen or finger contact")
        ink = all_ink(self.device.tablet, decoder_for(self.device).decode(self.events))
        return ink if self.is_described else replace(ink, device=None)

    def contacts(self) -> int:
        """Every touch, the eraser's and each finger's included."""
        changes = [event[1:] for event in self.events]
        if self.device.is_multitouch:
            return sum(c[:2] == (ev.EV_ABS, ev.ABS_MT_TRACKING_ID) and c[2] >= 0 for c in changes)
        return changes.count((ev.EV_KEY, ev.BTN_TOUCH, 1))


def read_evemu(text: str) -> Recording:
    text = _as_recorded(text)
    events = [
        (float(found[1]), int(found[2], 16), int(found[3], 16), int(found[4]))
        for found in _event_lines(text, "E:", EVEMU_EVENT)
    ]
    axes = {
        int(code, 16): Axis(int(low), int(high), int(resolution or 0))
        for code, low, high, resolution in EVEMU_AXIS.findall(text)
    }
    return _recording(
        EVEMU_NAME.search(text),
        EVEMU_ID.search(text),
        axes,
        bool(EVEMU_DIRECT.search(text)),
        events,
    )


def read_evtest(text: str) -> Recording:
    text = _as_recorded(text)
    events: list[InputEvent] = []
    for found in _event_lines(text, "Event:", EVTEST_EVENT):
        t, kind, code, value, sync = found.groups()
        if sync in EVTEST_SYNCS:
            events.append((float(t), ev.EV_SYN, EVTEST_SYNCS[sync], 0))
        elif kind and value.lstrip("-").isdigit():  # Scan codes, of no use here, are in hex.
            events.append((float(t), int(kind), int(code), int(value)))
    header = [[int(number or 0) for number in row] for row in EVTEST_AXIS.findall(text)]
    axes = {code: Axis(*limits) for code, _, *limits in header}
    # The header's values are the state at the start, except those kept for each finger.
    state = [(0.0, ev.EV_ABS, code, value) for code, value, *_ in header if code <= ev.ABS_MT_SLOT]
    return _recording(
        EVTEST_NAME.search(text),
        EVTEST_ID.search(text),
        axes,
        "INPUT_PROP_DIRECT" in text,
        state + events,
    )


def _as_recorded(text: str) -> str:
    """A log without the quote marks and the spaces that mail and web pages add."""
    return "\n".join(map(str.rstrip, MAIL_QUOTE.sub("", text).replace("\xa0", " ").split("\n")))


def _event_lines(text: str, prefix: str, pattern: re.Pattern[str]) -> list[re.Match[str]]:
    matches = []
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if line.startswith(prefix):
            if (found := pattern.match(line)) is None:
                raise UnusableSignature(f"line {number} is not a whole event")
            matches.append(found)
    return matches


def _recording(
    name: re.Match[str] | None,
    ids: re.Match[str] | None,
    axes: dict[int, Axis],
    on_screen: bool,
    events: list[InputEvent],
) -> Recording:
    keys = {code for _, kind, code, _ in events if kind == ev.EV_KEY}
    is_described = bool(name and ids and axes)
    axes = axes or _axes_seen(events)
    title = (name and device_name(name[1])) or "unnamed device"
    usb_id = f"{int(ids[2], 16):04x}:{int(ids[3], 16):04x}" if ids else "0000:0000"
    device = Capabilities(title, axes, keys, on_screen, usb_id)
    return Recording(device, _already_down(events) + events, is_described)


def _already_down(events: list[InputEvent]) -> list[InputEvent]:
    """A log that begins in mid-stroke lacks the press, so a release is the first that it says."""
    first: dict[tuple[int, int], int] = {}
    for _, kind, code, value in events:
        first.setdefault((kind, code), value)
    presses = [(kind, code, 1) for (kind, code), v in first.items() if kind == ev.EV_KEY and not v]
    if first.get((ev.EV_ABS, ev.ABS_MT_TRACKING_ID), 0) < 0:
        presses.append((ev.EV_ABS, ev.ABS_MT_TRACKING_ID, 0))
    return [(0.0, *press) for press in presses]


def _axes_seen(events: list[InputEvent]) -> dict[int, Axis]:
    """With no header, each range is the least power of two that holds the values seen."""
    seen: defaultdict[int, int] = defaultdict(lambda: ev.SMALLEST_REAL_SPAN)
    for _, kind, code, value in events:
        if kind == ev.EV_ABS:
            seen[code] = max(seen[code], abs(value))
    # Tilt means nothing without its range, and a lone finger's slot is never sent.
    codes = seen.keys() - {ev.ABS_TILT_X, ev.ABS_TILT_Y} | {ev.ABS_MT_SLOT}
    return {code: Axis(0, 2 ** seen[code].bit_length() - 1) for code in codes}

"""An open event node. Linux only."""

import errno
import fcntl
import os
import struct
import time
from array import array
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import cast

import evdev

from firmware_bridge.kernel import events as ev
from firmware_bridge.kernel.decoders import decoder_for
from firmware_bridge.kernel.events import Axis, Capabilities, InputEvent
from firmware_bridge.pen import Interruption, Report, busy

# From linux/input.h. python-evdev wraps neither request.
EVIOCSCLOCKID = 0x400445A0
EVIOCGMTSLOTS = 0x8000450A  # The buffer's size goes in from bit 16.
INPUT_EVENT = struct.Struct("llHHi")
EVENTS_PER_READ = 1024
SLOT_CODES = (
    ev.ABS_MT_TRACKING_ID,
    ev.ABS_MT_POSITION_X,
    ev.ABS_MT_POSITION_Y,
    ev.ABS_MT_TOOL_TYPE,
)


class EventLink:
    def __init__(self, path: str) -> None:
        self._node = evdev.InputDevice(path)
        declared = self._node.capabilities()
        axes = cast("list[tuple[int, evdev.AbsInfo]]", declared.get(ev.EV_ABS, []))
        self.device = Capabilities(
            name=self._node.name,
            axes={code: Axis(info.min, info.max, info.resolution) for code, info in axes},
            keys=frozenset(declared.get(ev.EV_KEY, [])),
            direct=ev.INPUT_PROP_DIRECT in self._node.input_props(),
            usb_id=f"{self._node.info.vendor:04x}:{self._node.info.product:04x}",
        )

    def start(self, grab: bool | None) -> None:
        """Begin reading. Unless told, grab all but a touch screen, which others need too."""
        shared = self.device.kind == "touch" if grab is None else not grab
        self.tablet = replace(self.device.tablet, shared=shared)
        # The wall clock jumps when a kiosk with no real-time clock first reaches a time server.
        fcntl.ioctl(self.fileno(), EVIOCSCLOCKID, struct.pack("i", time.CLOCK_MONOTONIC))
        try:
            # Tried even on a screen, since another program's grab shows only as silence.
            self._node.grab()
        except OSError as error:
            if error.errno != errno.EBUSY:
                raise
            raise busy(self.device.name) from None
        if shared:
            self._node.ungrab()
        self._unread = self._resynchronise()

    def fileno(self) -> int:
        return self._node.fd

    def read(self) -> list[Report]:
        reports = [*self._unread, *self._decoder.decode(self._events())]
        self._unread = []
        return (
            [Interruption.LOST, *self._resynchronise()] if Interruption.LOST in reports else reports
        )

    def wipe(self, then_ink: bool) -> None:
        pass

    def close(self) -> None:
        with suppress(OSError):  # Closing an unplugged node can fail too.
            self._node.close()

    def _events(self) -> list[InputEvent]:
        # python-evdev would read 64 events at a time and build an object for each.
        try:
            data = os.read(self.fileno(), EVENTS_PER_READ * INPUT_EVENT.size)
        except BlockingIOError:
            return []
        return [
            (seconds + microseconds / 1e6, kind, code, value)
            for seconds, microseconds, kind, code, value in INPUT_EVENT.iter_unpack(data)
        ]

    def _resynchronise(self) -> list[Report]:
        """Drop what is queued, and start a new decoder from the state that the kernel holds."""
        while self._events():
            pass
        self._decoder = decoder_for(self.device)
        now = time.monotonic()
        return list(self._decoder.decode((now, *change) for change in self._state()))

    def _state(self) -> Iterator[tuple[int, int, int]]:
        if self.device.is_multitouch:
            yield from self._slot_state()
        else:
            for code in self.device.axes:
                yield ev.EV_ABS, code, self._node.absinfo(code).value
            # Asking deletes queued key events, so it is done only here. Tools come after the tip.
            held = self._node.active_keys()
            for code in sorted(self.device.keys, reverse=True):
                yield ev.EV_KEY, code, code in held
        yield ev.EV_SYN, ev.SYN_REPORT, 0

    def _slot_state(self) -> Iterator[tuple[int, int, int]]:
        slots = self.device.axes[ev.ABS_MT_SLOT].maximum + 1
        for code in self.device.axes.keys() & SLOT_CODES:
            values = array("i", [code] + [0] * slots)
            fcntl.ioctl(self.fileno(), EVIOCGMTSLOTS | len(values) * values.itemsize << 16, values)
            for slot, value in enumerate(values[1:]):
                yield ev.EV_ABS, ev.ABS_MT_SLOT, slot
                yield ev.EV_ABS, code, value
        yield ev.EV_ABS, ev.ABS_MT_SLOT, self._node.absinfo(ev.ABS_MT_SLOT).value

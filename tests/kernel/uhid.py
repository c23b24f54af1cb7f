"""HID devices made through /dev/uhid, which the kernel's drivers take for USB ones."""

import errno
import os
import select
import struct
import threading
from pathlib import Path

# From linux/uhid.h.
GET_REPORT, GET_REPORT_REPLY, CREATE, INPUT, SET_REPORT, SET_REPORT_REPLY = range(9, 15)
EVENT_BYTES = 4380
BUS_USB = 3

VENDOR_PAGE = "06 00 ff"
VENDOR_APPLICATION = f"{VENDOR_PAGE} 09 01"
PEN_APPLICATION = "05 0d 09 02"


def descriptor(application, inputs, features):
    """Reports of plain bytes. Each mapping gives a length, without the ID, for each report ID."""
    items = [application, "a1 01", VENDOR_PAGE, "15 00 26 ff 00 75 08"]
    for main_item, lengths in (("81 02", inputs), ("b1 02", features)):
        for report_id, length in lengths.items():
            numbered = f"85 {report_id:02x}" if report_id else ""
            items.append(f"{numbered} 09 01 95 {length:02x} {main_item}")
    return bytes.fromhex(" ".join([*items, "c0"]))


class HidDevice:
    """Gives the feature reports in `features`, and keeps in `commands` those that it is sent."""

    def __init__(self, name, usb_id, report_descriptor, features=None):
        self.usb_id, self.features, self.commands = usb_id, features or {}, []
        self._descriptor = os.open("/dev/uhid", os.O_RDWR)
        self._plugged = True
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()
        vendor, product = (int(part, 16) for part in usb_id.split(":"))
        identity = name.encode(), len(report_descriptor), BUS_USB, vendor, product
        self._write(CREATE, struct.pack("=128s128xHHII8x", *identity) + report_descriptor)

    def send(self, report):
        self._write(INPUT, struct.pack("=H", len(report)) + report)

    def unplug(self):
        if self._plugged:
            self._plugged = False
            self._listener.join()
            os.close(self._descriptor)

    @property
    def folder(self):
        return next(Path("/sys/bus/hid/devices").glob(f"0003:{self.usb_id.upper()}.*"), None)

    @property
    def node(self):
        found = self.folder and next(self.folder.glob("hidraw/hidraw*"), None)
        return found and Path("/dev", found.name)

    def _write(self, kind, payload):
        os.write(self._descriptor, struct.pack("=I", kind) + payload)

    def _listen(self):
        while self._plugged:
            if select.select([self._descriptor], [], [], 0.05)[0]:
                event = os.read(self._descriptor, EVENT_BYTES)
                kind, request, report_id, size = struct.unpack_from("=IIBxH", event)
                if kind == GET_REPORT:
                    reply = self.features.get(report_id, b"")
                    header = struct.pack("=IHH", request, 0 if reply else errno.EIO, len(reply))
                    self._write(GET_REPORT_REPLY, header + reply)
                elif kind == SET_REPORT:
                    self.commands.append(event[12 : 12 + size].hex(" "))
                    self._write(SET_REPORT_REPLY, struct.pack("=IH", request, 0))

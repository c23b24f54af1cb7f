"""A hidraw node, as a handshake needs it. A report's first byte is its ID, if it has one."""

import os

# From linux/hidraw.h. The buffer's size goes in from bit 16.
HIDIOCSFEATURE, HIDIOCGFEATURE = 0xC0004806, 0xC0004807
LONGEST_REPORT = 4096


class HidPort:
    """Every method raises OSError once the pad has gone."""

    def __init__(self, path: str, usb_id: str, name: str) -> None:
        import fcntl  # Here, so that the decoders can be had on any system.

        self.usb_id, self.name = usb_id, name
        self._ioctl = fcntl.ioctl
        self._descriptor = os.open(path, os.O_RDWR | os.O_NONBLOCK)
        try:
            # hidraw has no grab, and a second Penproof would wipe the pad under the signer's pen.
            fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            self.close()
            raise

    def get_feature(self, report_id: int, length: int) -> bytes:
        report = bytearray([report_id]).ljust(length, b"\0")
        received = self._ioctl(self._descriptor, HIDIOCGFEATURE | length << 16, report)
        return bytes(report[:received])

    def set_feature(self, report_id: int, value: int) -> None:
        report = bytes([report_id, value])
        self._ioctl(self._descriptor, HIDIOCSFEATURE | len(report) << 16, report)

    def read(self) -> bytes:
        """Return the next input report, or nothing if none is waiting."""
        try:
            return os.read(self._descriptor, LONGEST_REPORT)
        except BlockingIOError:
            return b""

    def fileno(self) -> int:
        return self._descriptor

    def close(self) -> None:
        os.close(self._descriptor)

"""What sysfs tells anybody about the devices that are plugged in, without opening them."""

import struct
from collections.abc import Iterator
from pathlib import Path

SYSFS = Path("/sys")
WORD_BITS = 8 * struct.calcsize("l")
USB_BUS = "0003"


def input_name(node: Path) -> str:
    return _attribute(_input_folder(node) / "name")


def may_declare(node: Path, kind: str, *codes: int) -> bool:
    """Tell whether an event node has one of these codes. If sysfs does not say, it may."""
    words = _attribute(_input_folder(node) / "capabilities" / kind).split()
    bits = sum(int(word, 16) << WORD_BITS * place for place, word in enumerate(reversed(words)))
    return not words or any(bits >> code & 1 for code in codes)


def hid_devices() -> Iterator[tuple[str, str | None]]:
    """Yield each USB HID device's id, and the name of its hidraw node if a driver has made one."""
    for folder in sorted(SYSFS.glob(f"bus/hid/devices/{USB_BUS}:*")):
        usb_id = folder.stem.removeprefix(f"{USB_BUS}:").lower()
        yield usb_id, next((node.name for node in folder.glob("hidraw/hidraw*")), None)


def usb_devices() -> Iterator[tuple[str, str]]:
    """Yield each USB device's id and the name that it gives itself."""
    for vendor in sorted(SYSFS.glob("bus/usb/devices/*/idVendor")):
        product, name = (_attribute(vendor.with_name(file)) for file in ("idProduct", "product"))
        yield f"{_attribute(vendor)}:{product}", name


def _input_folder(node: Path) -> Path:
    return SYSFS / "class/input" / node.name / "device"


def _attribute(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8", errors="replace").strip()
    except OSError:
        return ""

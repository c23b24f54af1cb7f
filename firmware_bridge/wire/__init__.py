"""Pens and signature pads whose protocol Penproof speaks itself, on a serial port or by HID."""

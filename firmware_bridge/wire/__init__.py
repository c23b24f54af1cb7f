"""Pens and signature pads on a serial port."""

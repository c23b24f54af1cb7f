"""Pens and touch screens that Linux presents through evdev."""

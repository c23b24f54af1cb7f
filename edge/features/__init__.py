"""Ink becomes evenly sampled, device-independent time functions."""

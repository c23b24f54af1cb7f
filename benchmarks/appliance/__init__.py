"""The kiosk as a booted machine: `python -m benchmarks.appliance`."""

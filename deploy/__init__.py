"""The Debian package for a kiosk: `python -m deploy.build`."""

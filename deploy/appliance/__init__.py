"""`penproof-setup`, which turns a fresh Raspberry Pi OS into a kiosk."""

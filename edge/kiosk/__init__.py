"""A kiosk's encrypted store, and the rules around a verification that commands and daemon share."""

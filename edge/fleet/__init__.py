"""A kiosk among others: signed model updates, and customers carried between branches."""

"""A kiosk among others: signed model updates, and customers carried between branches.

What is exported here is cheap to import and to call. TUF and age load only with the modules that
use them.
"""

from edge.fleet.ledger import active_bundle, update_facts

__all__ = ["active_bundle", "update_facts"]

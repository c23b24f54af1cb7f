"""All that a kiosk keeps: sealed records, keys, the audit log, backups and the served bundle."""

"""One self-contained HTML page, from which to choose an operating point."""

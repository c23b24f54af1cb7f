"""The daemon: the pen, the HTTP API, the signing screen and the teller console."""

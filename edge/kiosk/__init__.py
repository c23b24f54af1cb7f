"""The use cases that the command line and the daemon share: enrol, verify, settle and erase."""

"""The rules around a verification. They take values and return values."""

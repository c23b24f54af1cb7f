"""Checking a transaction's evidence at head office, and reporting on it in plain words."""

"""Scorers: each compares a signature with a customer's references in its own way."""

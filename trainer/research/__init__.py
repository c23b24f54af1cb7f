"""The two papers' own methods and experiments, and sweeps. A bank needs none of this."""

"""Run grids of experiments, and lay out their results."""

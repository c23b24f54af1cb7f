"""Both papers' experiments, with their published figures beside ours."""

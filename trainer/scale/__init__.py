"""What lets a fit outgrow one process: shards, workers and checkpoints."""

"""Head office's side of the fleet: keys, the signed repository, and pushing it to kiosks."""

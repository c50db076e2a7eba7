"""Read and validate site_config.yaml, and the options of a write-up's blocks."""

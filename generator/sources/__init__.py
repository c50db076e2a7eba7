"""From the config's `runs` to Runs: discover sources, read them, and merge the records of each run."""

"""Speed, memory and size, each measured against a floor within one run: `python -m benchmarks`."""

"""The suites of `benchmark.py`, and what they share."""

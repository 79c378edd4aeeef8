"""Benchmarks. Each file in suites/ adds its own to the table through `BENCHMARKS`."""

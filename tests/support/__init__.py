"""What the tests, the demo and the benchmarks share. docs/testing.md is the guide."""

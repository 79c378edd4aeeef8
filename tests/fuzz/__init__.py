"""Runs the fuzzers: ./dev fuzz."""

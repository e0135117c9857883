"""Measures the figures of docs/performance.md. `scripts/benchmark` runs it."""

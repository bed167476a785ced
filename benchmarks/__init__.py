"""Benchmarks against peers. Each module here is one; see docs/benchmarks.md."""

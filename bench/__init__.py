"""Benchmarks. `./run bench NAME` runs the folder of that name; `speed` is the default."""

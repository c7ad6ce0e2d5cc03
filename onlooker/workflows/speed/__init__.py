"""The benchmarks of speed on a CPU, each beside its baseline in one run."""

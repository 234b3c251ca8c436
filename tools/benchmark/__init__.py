"""Times sresolve beside its peers and against its budgets. Run `python -m tools.benchmark --help`."""

"""Records, generators, features, rules and statistics, on NumPy and SciPy alone."""

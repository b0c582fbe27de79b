"""The solver's effort and strategy."""

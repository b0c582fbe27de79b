"""The settings level: a search over the solver's effort and strategy."""

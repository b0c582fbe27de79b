"""Predicting a good solution, and searching near it."""

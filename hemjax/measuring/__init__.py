"""Comparisons, races, the gate, evaluation and their statistics."""

"""SCIP: its knobs, its parameters and one solve."""

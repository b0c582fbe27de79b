"""Instances, and the workers that solve them."""

"""A policy, its parts' protocol, its file, and one solve under it."""

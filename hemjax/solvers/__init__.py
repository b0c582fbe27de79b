"""Reading files, running one solve and checking its answer. Nothing here imports JAX."""

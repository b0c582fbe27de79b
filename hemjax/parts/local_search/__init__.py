"""A jitted local search that finds good solutions of binary models early."""

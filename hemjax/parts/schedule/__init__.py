"""A short turn for SCIP ahead of another solver."""

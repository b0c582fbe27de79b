"""Which variable SCIP branches on."""

"""Which cuts enter SCIP's LP, how many, and in what order."""

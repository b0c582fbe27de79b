"""Learning and using the formulation and the options of an LP."""

"""Learning and using a cut selector."""

"""The basis at which the simplex method starts."""

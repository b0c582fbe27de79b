"""One solve on several threads. Policies, solvers and seeds race, and the first proof wins."""

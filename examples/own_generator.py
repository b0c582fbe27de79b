"""A family of your own: assignment problems."""

import numpy as np

import hemjax


def assignment(rng: np.random.Generator, *, size: int = 30) -> hemjax.Problem:
    model = hemjax.Builder()
    chosen = model.columns("assign", (size, size), cost=rng.integers(1, 100, (size, size)), upper=1, integer=True)
    model.add(model.rows("worker", (size,), lower=1, upper=1)[:, None], chosen)
    model.add(model.rows("task", (size,), lower=1, upper=1)[None, :], chosen)
    return model.problem()


paths = hemjax.generate(assignment, "assignments", count=3, size=10)
result = hemjax.solve(paths[0])
print(result.status, result.objective)

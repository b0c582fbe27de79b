"""The GCNN's embeddings of an LP."""

import jax

import hemjax
from hemjax import models

[path] = hemjax.generate("item-placement", "data", count=1)
problem = hemjax.read_problem(path, relax=True)
graph, net = models.graph_of(problem), models.GraphArchitecture(order="none", start=True, width=16)
# For trained weights, take `params` and `architecture` from `hemjax.load(run).parts["start"]`.
params = models.formulation.init_params(jax.random.key(0), graph.nodes, architecture=net)
embeddings = models.formulation.embed(params, models.pad_graphs([graph]), architecture=net)
rows, columns = problem.matrix.shape
print("columns", embeddings[:columns].shape, "rows", embeddings[columns : columns + rows].shape)

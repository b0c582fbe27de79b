"""Who races."""

from dataclasses import replace
from functools import reduce
from itertools import cycle, islice

from hemjax.policy.job import Job, choose_backend
from hemjax.policy.policy import Policy
from hemjax.solvers.files.model_file import ModelSource
from hemjax.solvers.solver import FREE_SOLVERS, solver_of


def members_of(job: Job, source: ModelSource) -> list[Job]:
    """A job for each thread: the policy, the members that training chose, stock rivals, and then all with other seeds.

    Only the first member that uses JAX can have it, as the others run in forked processes.
    """
    backend = choose_backend(job.solver, job.policy, source.is_lp)
    lead = job.policy.but(solver=backend)
    if source.is_lp:
        space = solver_of(backend).lp_space
        rivals = [Policy.of(space.parameters(start), solver=backend) for start in space.starts.values()]
    else:
        rivals = [lead.for_scip or Policy(solver=other) for other in FREE_SOLVERS if other != backend][:1]
    is_bound = job.solver is not None or source.constructs  # to one solver
    others = [one for one in (*lead.members, *rivals) if one.backend == backend or not is_bound]
    policies: list[Policy] = []
    for policy in islice(cycle([lead, *others]), job.threads):
        policies.append(without_jax(policy) if any(map(uses_jax, policies)) else policy)
    return [
        replace(job, policy=policy, solver=None, seed=(job.seed + place) % 2**31, threads=1, log=not place and job.log)
        for place, policy in enumerate(policies)
    ]


def uses_jax(policy: Policy) -> bool:
    return any(part.uses_jax for part in policy.parts.values())


def without_jax(policy: Policy) -> Policy:
    return reduce(Policy.without, [name for name, part in policy.parts.items() if part.uses_jax], policy)

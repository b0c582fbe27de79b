"""How an `auto` run ends: the policy is saved with what each part bought, and what it cost."""

import math

from hemjax.learning.run import Run
from hemjax.measuring.gate import Verdict
from hemjax.policy.policy import Policy


def conclude(run: Run, verdict: Verdict, policy: Policy, notes: list[str]) -> Policy:
    if verdict.unfinished:
        notes = [*notes, f"The time ran out with {verdict.unfinished} validation instance(s) unfinished and left out."]
    spent = run.elapsed() * run.runner.pool.workers
    payback = math.ceil(spent / verdict.saving) if verdict.saving > 0 and verdict.measure == "time" else None
    sentence = _sentence(verdict, run.stock_name)
    return run.save(
        policy, measure=verdict.measure, parts=verdict.parts, notes=notes, payback=payback, verdict=sentence
    )


def _sentence(verdict: Verdict, stock: str) -> str:
    if not verdict.parts:
        return f"The time ran out before anything was validated, so the policy is {stock}. Give it more --minutes."
    if verdict.gain is None:
        return f"Nothing beat {stock} on the validation instances, so the policy is {stock}."
    what = "is faster" if verdict.measure == "time" else "has a smaller primal-dual integral"
    policy = verdict.policy
    parts = [" and ".join(str(len(kind.settings)) for kind in policy.kinds) + " parameter(s) changed"]
    parts += ["a memory of earlier solves"] * (policy.memory is not None)
    parts += ["a learned cut selector"] * policy.selects_cuts
    if policy.formulation is not None:
        network = policy.formulation.architecture
        parts += ["a predicted start"] * network.start + ["a learned order"] * (network.order != "none")
    return f"On validation instances the policy {what} than {stock} by {verdict.gain}, with {' and '.join(parts)}."

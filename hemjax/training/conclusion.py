"""How an `auto` run ends: the gate, a check on longer runs, and the evidence that the policy keeps."""

import math
from dataclasses import replace

from hemjax.learning.run import Run
from hemjax.measuring.comparison import Arm
from hemjax.measuring.gate import Gate, Verdict
from hemjax.policy.policy import Policy
from hemjax.policy.safety_net import Kind
from hemjax.solvers.solver import MEASURE_NAMES

_LONG_RUN = 2.5  # times the validation limit
_GAP_MARGIN = 1.05


def conclude(run: Run, gate: Gate, candidate: Policy, holder: Policy | None) -> Policy:
    """The policy to keep, with the outcome in its `training`."""
    times_out = run.trials.times_out
    if times_out:
        patience = _LONG_RUN * run.time_limit
        kinds = (Kind(kind.envelope, patience, 8 * patience, tuned_on_time_outs=True) for kind in candidate.kinds)
        candidate = candidate.but(kinds=tuple(kinds))
    budget = run.budget.minus(min(long_run_seconds(run), 0.5 * run.budget.left) if times_out else 0)
    verdict = (
        gate.judge_time_outs(candidate, budget, run.trials.time_limit) if times_out else gate.judge(candidate, budget)
    )
    policy, notes = verdict.policy, run.notes + verdict.notes
    if holder is not None and (policy.is_stock or not gate.beats(policy, holder, budget)):
        kept = "This run found nothing that beats the policy validated earlier, so that stays."
        earlier = [note for note in holder.training.get("notes", ()) if note != kept]
        return holder.but(training=holder.training | {"notes": [*earlier, kept]})
    validated = policy.fingerprint() if not policy.is_stock else candidate.fingerprint()
    if times_out and not policy.is_stock:
        policy, note = confirm_long_runs(run, gate, policy)
        notes.append(note)
    spent = run.elapsed() * run.runner.pool.workers
    payback = math.ceil(spent / verdict.saving) if verdict.saving > 0 and verdict.measure == "time" else None
    outcome = {
        "measure": verdict.measure,
        "parts": verdict.parts,
        "notes": notes,
        "payback": payback,
        "validated": validated,
    }
    return policy.but(training=outcome | {"verdict": _sentence(verdict, candidate, run.stock_name)})


def _sentence(verdict: Verdict, candidate: Policy, stock: str) -> str:
    if not verdict.parts and (verdict.notes or not candidate.is_stock):
        return f"The time ran out before anything was validated, so the policy is {stock}. Give it more --minutes."
    if verdict.gain is None:
        return f"Nothing beat {stock}, so the policy is {stock}."
    what = "is faster" if verdict.won_in == "time" else f"has a smaller {MEASURE_NAMES[verdict.won_in]}"
    return (
        f"On validation instances the policy {what} than {stock} by {verdict.gain}, with {verdict.policy.describe()}."
    )


def long_run_seconds(run: Run) -> float:
    """Each worker has one run of stock and one of the policy."""
    return 2.1 * _LONG_RUN * run.time_limit


def confirm_long_runs(run: Run, gate: Gate, policy: Policy) -> tuple[Policy, str]:
    """A policy trained on short runs that time out could buy its early gains with a gap that never closes.

    So the final gaps of longer runs are compared. Unless the policy keeps up, stock takes over at the limit.
    """
    limit = _LONG_RUN * run.time_limit
    longer = replace(gate, instances=gate.instances[: run.runner.pool.workers], seeds=1, time_limit=limit)
    comparison = longer.compare([Arm("policy", policy)], run.budget)
    note = "There was no time for longer runs"
    if comparison.instances:
        stock, own = (float(comparison.final_gaps(arm).mean()) for arm in ("stock", "policy"))
        note = f"In {len(comparison.instances)} run(s) of {limit:g} s the gap was {own:.2%}, and stock's {stock:.2%}"
        if own <= _GAP_MARGIN * stock and not comparison.disagree("stock", "policy"):
            return policy, f"{note}."
    kinds = tuple(replace(kind, patience=run.time_limit, deadline=run.time_limit) for kind in policy.kinds)
    return policy.but(kinds=kinds), f"{note}, so {run.stock_name} takes over after {run.time_limit:g} s of each solve."

"""Training for larger instances than the folder's. They become one more kind, with its own turns and its own gate."""

from dataclasses import replace

from hemjax.execution.budget import Budget
from hemjax.execution.instances import Split
from hemjax.learning.learner import Learner
from hemjax.learning.run import Run, Smaller
from hemjax.policy.part import Part, part_type
from hemjax.policy.policy import Policy

SMALLER_SHARE = 0.4  # of the run, for the folder's own instances


class HandedDown(Learner):
    """Offers a part that was learned on the smaller instances. Like any other, it has to win a race on the targets."""

    def __init__(self, run: Run, part: Part) -> None:
        super().__init__(run)
        self._part = part

    def learn(self, base: Policy, budget: Budget) -> Part | None:
        return self._part


def target_run(run: Run, policy: Policy, planned_seconds: float) -> Run:
    """`policy` is for the smaller instances. Half of the targets are to choose on, and half for the gate."""
    targets = sorted(run.split.targets, key=lambda instance: instance.digest)
    split = Split(targets[1::2] or targets, targets[::2], [])
    smaller = Smaller(run.split.training, policy)
    return replace(run, split=split, subject="the targets", smaller=smaller, planned_seconds=planned_seconds, notes=[])


def joined(small: Policy, large: Policy) -> Policy:
    """One policy that acts as each of the two does on its own kinds. Of a part that both have, `small`'s is used."""
    parts = {name: part for name, part in {**large.parts, **small.parts}.items() if name != "settings"}
    kinds = [(policy, index, kind) for policy in (small, large) for index, kind in enumerate(policy.kinds)]
    settings = tuple(policy.settings_for(index) for policy, index, _ in kinds)
    whole = Policy(
        parts.values(),
        solver=large.solver,
        training=small.training | {"payback": None, "target": large.training | {"kinds": len(large.kinds)}},
        kinds=[replace(kind, idle=tuple(sorted(parts.keys() - one.parts_for(index)))) for one, index, kind in kinds],
    )
    return whole.with_part(part_type("settings")(settings)) if any(settings) else whole


def separated(policy: Policy) -> tuple[Policy, Policy | None]:
    """The two policies that were `joined`, each with its record of training. One without targets stays whole."""
    training = dict(policy.training)
    if (record := training.pop("target", None)) is None:
        return policy, None
    first, last = len(policy.kinds) - record["kinds"], len(policy.kinds)
    return _only(policy, range(first)).but(training=training), _only(policy, range(first, last)).but(training=record)


def _only(policy: Policy, indices: range) -> Policy:
    parts = {name: part for index in indices for name, part in policy.parts_for(index).items() if name != "settings"}
    own = Policy(parts.values(), solver=policy.solver, kinds=[replace(policy.kinds[one], idle=()) for one in indices])
    settings = tuple(map(policy.settings_for, indices))
    return own.with_part(part_type("settings")(settings)) if any(settings) else own

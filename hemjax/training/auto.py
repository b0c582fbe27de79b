"""`--method auto`: each learner has a turn on top of the policy so far, and the gate keeps the parts that pay.

Time is handed out as it goes. Stock's validation runs get a fixed share. Then, before each turn, the time that the gate
will need for the policy so far is set aside, and the learner gets its share of the rest. The learners' last pass gets
all that is left, so time that one turn does not use is never lost.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from hemjax.data.likeness import envelope_of
from hemjax.execution.budget import Budget
from hemjax.learning.learner import Learner
from hemjax.learning.run import Run
from hemjax.measuring.anytime import time_to_solution
from hemjax.measuring.gate import Gate
from hemjax.measuring.race import race
from hemjax.measuring.trials import Trials
from hemjax.policy.file import load, save
from hemjax.policy.part import ArrayPart, ScipPart
from hemjax.policy.policy import STOCK, Policy
from hemjax.policy.safety_net import Kind, admit
from hemjax.training.conclusion import conclude
from hemjax.training.gating import first_look, gate_seconds, narrowed, open_gate
from hemjax.training.members import with_members
from hemjax.training.solver_choice import choose_solver
from hemjax.training.targets import SMALLER_SHARE, HandedDown, joined, separated, target_run

_RACE_SHARE, _ADAPTING_SHARE = 0.2, 0.15  # of the time left for learning after a turn
_SCIP_SHARE, _LAST_DUEL_SHARE = 0.25, 0.06  # of the time left once HiGHS is chosen
_MEMBERS_SHARE = 0.15  # of the whole run
_SHORTEST_DEADLINE = 0.5
_LEAST_LEAD = 0.015  # in a race. A part that leads by less would only cost the gate time.


def train_auto(run: Run, finished: Policy | None) -> Policy:
    """`finished` is the policy of an earlier sitting. That, or one to start from, stays unless the new one beats it."""
    start = load(run.config.start_from, parts=run.config.own_code())
    start = start.on_scip() if run.runner.backend == "scip" else start
    holder, large = separated(finished or start)
    small, seen = separated(start)[0], start.training.get("seen", ())
    last_budget, seconds = run.budget, _MEMBERS_SHARE * run.planned_seconds * (run.config.threads > 1)
    run.budget, run.planned_seconds = run.budget.minus(seconds), run.planned_seconds - seconds
    last = run  # whose validation instances choose the members
    if run.chooses_solver:
        small = _learn_on_better_solver(run, holder)
    elif not run.split.targets:
        small = _learn(run, small, holder)
    else:
        seconds = run.planned_seconds * (1 if run.config.start_from else 1 - SMALLER_SHARE)
        if not run.config.start_from:
            own = replace(run, budget=run.budget.minus(seconds), planned_seconds=run.planned_seconds - seconds)
            small = _step(own, "result", partial(_learn, own, small, holder))
        run.report("target", f"Now for the {len(run.split.targets)} target(s).")
        large = _learn(last := target_run(run, small, seconds), STOCK, large if finished else None)
        large = large.but(training={"time_limit": last.time_limit} | large.training)
    policy = small if large is None else joined(small, large)
    if run.runner.backend != "scip" and not run.is_for_lps:
        policy = policy.but(for_scip=policy.for_scip or start.for_scip or Policy(solver="scip"))
    if run.config.threads > 1:
        policy = with_members(last, policy.but(solver=run.runner.backend), last_budget)
    return run.save(policy, **{"verdict": ""} | policy.training | {"seen": seen})


def _learn_on_better_solver(run: Run, holder: Policy) -> Policy:
    """If that is HiGHS, SCIP still gets a short run, for `attach` and in case the choice was wrong."""
    times_out = first_look(run)["times_out"]
    choice = run.stage("solver", partial(choose_solver, run, times_out))
    run.note("solver", choice["note"], solver=choice["solver"])
    run.ranked_starts = {} if run.kinds[1:] else choice["rankings"]
    if choice["solver"] == "scip":
        return _learn(run, STOCK, holder.on_scip())
    left = run.budget.left
    first = replace(run, budget=run.budget.share(_SCIP_SHARE), planned_seconds=_SCIP_SHARE * left, notes=[])
    for_scip = _step(first, "result", partial(_learn, first, STOCK, holder.on_scip())).but(solver="scip")
    run.report("solver", f"For SCIP: {for_scip.training.get('verdict', '')} Now for HiGHS.")
    run.runner.backend, seconds = "highs", _LAST_DUEL_SHARE * left * (not for_scip.is_stock)
    own = replace(run, subject="HiGHS", budget=run.budget.minus(seconds), planned_seconds=run.budget.left - seconds)
    policy = _learn(own, STOCK, holder if holder.backend == "highs" else None)
    run.trials, run.time_limit = own.trials, own.time_limit
    gate, policy = open_gate(own), policy.but(solver="highs")
    if holder.backend == "scip" and not holder.is_stock:  # What has been validated stays unless it is beaten.
        keeps_highs = gate.beats(policy, for_scip, run.budget)
    else:
        keeps_highs = for_scip.is_stock or not gate.beats(for_scip, policy, run.budget)
    if keeps_highs:
        return policy.but(for_scip=for_scip)
    run.runner.backend = "scip"
    note = "Once both were tuned, HiGHS no longer led on validation instances, so SCIP stays."
    return for_scip.but(training=for_scip.training | {"notes": [*for_scip.training.get("notes", ()), note]})


def _learn(run: Run, start: Policy, holder: Policy | None) -> Policy:
    gate = open_gate(run)
    times = gate.stock_times()
    stock = gate.compare([], Budget.of(0))
    measure = stock.measure() if len(times) > 1 else "time"
    typical, first = max(float(np.median(times)), 1e-4), time_to_solution(stock.flat("stock"))
    run.trials = Trials(run.runner, run.split.training, measure, run.time_limit, typical, run.draws, first)
    holder = None if holder is None or holder.is_stock else holder

    def final_gate() -> Gate:
        return narrowed(run, gate) if run.trials.times_out else gate

    def learning_time(policy: Policy, joining: int = 0) -> Budget:
        """A turn also leaves the least that the gate needs if its part joins."""
        seconds = partial(gate_seconds, run, stock_times=times, has_holder=holder is not None)
        parts, own = len(policy.parts), final_gate()
        return run.budget.minus(max(seconds(own, parts), seconds(replace(own, spare=[]), parts + joining)))

    learners = _learners(run)
    policy = _rehomed(start, run, _kinds(run, times))
    for turn, (name, learner) in enumerate(learners.items()):
        policy = _step(run, f"{name} turn", partial(_turn, run, learner, policy, learning_time(policy, joining=1)))
        has_joined, is_last = name in policy.parts, turn == len(learners) - 1  # After the last, `finish` adapts.
        for other in list(learners)[:turn] if has_joined and not is_last else ():
            budget = learning_time(policy).share(_ADAPTING_SHARE)
            policy = _step(run, f"{other} with {name}", partial(learners[other].adapt, policy, budget))
    for name, learner in learners.items():
        policy = _step(run, f"{name} finish", partial(learner.finish, policy, learning_time(policy)))
    run.runner.observers.clear()
    return conclude(run, final_gate(), policy, holder)


def _learners(run: Run) -> dict[str, Learner]:
    """In the order of their turns. On targets, a part that the smaller instances have is not learned again."""
    types = [part for part in run.config.part_types() if _fits(run, part)]
    if run.smaller is None:
        return {part.name: part.learner()(run) for part in types}
    known = {name: part for name, part in run.smaller.policy.parts.items() if name != "settings"}
    offered = [part for part in known.values() if run.config.parts is None or part.name in run.config.parts]
    fresh = [part for part in types if part.name not in known and part.learner().learns_on_targets]
    return {
        part.name: HandedDown(run, part) if part.name in known else part.learner()(run)
        for part in sorted([*fresh, *offered], key=lambda part: part.turn)
    }


def _rehomed(start: Policy, run: Run, kinds: list[Kind]) -> Policy:
    """`start`'s parts for this run's kinds, each with the settings that its instances got before."""
    policy = start.but(solver=run.runner.backend, kinds=tuple(kinds), training={})
    if "settings" not in start.parts:
        return policy
    before = [admit(start.kinds, lambda own=own: own[0].traits, 0, safety_net=False).kind for own in run.kinds]  # type: ignore[misc]
    return policy.with_part(replace(start.parts["settings"], by_kind=tuple(map(start.settings_for, before))))


def _fits(run: Run, part: type) -> bool:
    """By default, an LP gets the parts that act on arrays. A MILP gets SCIP's, of which other solvers can use a few."""
    if run.config.parts is not None or run.runner.backend == "scip":
        return run.config.parts is not None or issubclass(part, ScipPart)
    if run.is_for_lps:
        return issubclass(part, ArrayPart) and not part.needs_integers
    return issubclass(part, ArrayPart) and issubclass(part, ScipPart)


def _kinds(run: Run, stock_times: np.ndarray) -> list[Kind]:
    """Until a learner knows better, the safety net goes by stock's times."""
    members = [[one.traits for one in kind] for kind in run.kinds]
    envelopes = [envelope_of(traits) for traits in members]
    for instance in run.split.validation:  # They are the user's too, so they widen their nearest kind.
        members[np.argmin([envelope.distance(instance.traits) for envelope in envelopes])].append(instance.traits)
    if run.runner.backend == "scip" or not run.is_for_lps:
        return [Kind(envelope_of(traits)).expecting(stock_times) for traits in members]
    deadline = max(1.5 * float(np.quantile(stock_times, 0.9)), _SHORTEST_DEADLINE)
    return [Kind(envelope_of(traits), deadline=deadline) for traits in members]


def _step(run: Run, name: str, work: Callable[[], Policy]) -> Policy:
    """The policy after a step, which a resumed run reads from its file."""
    path = run.folder / f"candidate-{run.config.minutes:g}-{run.labelled(name).replace(' ', '-')}.safetensors"

    def take() -> dict:
        noted = len(run.notes)
        save(work(), path)
        notes, run.notes[noted:] = run.notes[noted:], []
        trials = {key: getattr(run.trials, key) for key in ("measure", "time_limit", "typical")}
        return {"notes": notes, "trials": trials}

    outcome = run.stage(name, take, each_budget=True)
    run.notes += outcome["notes"]
    run.trials = run.trials and run.trials.but(**outcome["trials"])
    return load(path, parts=run.config.own_code())


def _turn(run: Run, learner: Learner, base: Policy, budget: Budget) -> Policy:
    part = learner.learn(base, budget.share(learner.share))
    if part is None or not learner.needs_race:
        return base if part is None else base.with_part(part)
    trials = run.trials.from_the_end()
    entrants = {"without": base, "with": base.with_part(part)}
    standings = race(trials, entrants, budget.share(_RACE_SHARE), heats=40, overtime=budget.share(2.5 * _RACE_SHARE))
    leads = standings.ranking()[0] == "with"
    lag, error = standings.lag("without", "with") if leads else standings.lag("with", "without")
    joins = leads and lag > _LEAST_LEAD
    if math.isinf(error):
        note = f"There was no time to test the part {part.name}, so it is left out."
    else:
        gain, low, high = np.exp((lag if leads else -lag) + 1.96 * error * np.array([0, -1, 1]))
        figure, outcome = f"{gain:.2f}x [{low:.2f}, {high:.2f}]", "goes on to validation" if joins else "is left out"
        note = f"On training instances the part {part.name} gave {figure}, and {outcome}."
    run.note(part.name, note, joins=joins)
    return base.with_part(part) if joins else base

from dataclasses import dataclass, field, replace
from itertools import chain
from types import SimpleNamespace

import numpy as np
import pytest

import hemjax
from hemjax import Policy, Result
from hemjax.data.progress import Mark
from hemjax.data.storage import append_line, read_lines
from hemjax.execution.budget import UNLIMITED, Budget
from hemjax.execution.instances import Instance, scan
from hemjax.execution.runner import Runner
from hemjax.measuring.comparison import Comparison
from hemjax.measuring.gate import Gate


@pytest.fixture
def gate(pool, graphs, tmp_path):
    return Gate(Runner(pool), scan(graphs, pool)[:8], 60, tmp_path / "validation.jsonl", "now")


def kept(verdict):
    return {row["name"]: row["kept"] for row in verdict.parts}


def test_a_part_that_does_nothing_gets_no_credit_for_the_settings_gain(gate, styles):
    verdict = gate.judge(Policy.of(styles["no cuts"], rule=lambda cuts, rng: sum(range(10**5)) and None), UNLIMITED)
    assert kept(verdict) == {"stock": True, "settings": True, "cuts": False}
    assert list(verdict.policy.parts) == ["settings"]


def test_however_fast_it_is_a_policy_loses_if_stocks_optimum_is_another(gate, styles):
    assert not gate.judge(Policy.of(styles["no cuts"]), UNLIMITED).policy.is_stock
    line = next(line for line in read_lines(gate.store) if line["arm"] == "stock")
    line["result"]["objective"] = line["result"]["bound"] = line["result"]["objective"] + 1
    append_line(gate.store, line)
    verdict = gate.judge(Policy.of(styles["no cuts"]), UNLIMITED)
    assert (verdict.policy.is_stock, verdict.notes) == (
        True,
        ["With the part settings, the policy crashed or gave a wrong answer."],
    )


@dataclass(frozen=True)
class Idle(hemjax.ScipPart):
    name = "idle"


@dataclass(frozen=True)
class SimulatedGate(Gate):
    """The real rules on made-up solves, which `outcome(policy, instance's number)` gives."""

    outcome: object = None

    def _run(self, arms, budget):
        results = {arm.name: [[self.outcome(arm.policy, int(one.name))] for one in self.instances] for arm in arms}
        return Comparison(self.instances, results, self.time_limit)


def simulated(count, outcome):
    return SimulatedGate(
        Runner(SimpleNamespace(workers=1)),
        [Instance(str(number), "", "", []) for number in range(count)],
        600,
        None,
        "",
        outcome=outcome,
    )


@pytest.mark.parametrize("count", [3, 6, 12, 30])
def test_with_no_true_gain_a_part_is_kept_at_most_one_time_in_twenty(count, monkeypatch):
    monkeypatch.setattr("hemjax.measuring.statistics.RESAMPLES", 200)
    rng, draws, keeps = np.random.default_rng(count), 200, 0
    for _ in range(draws):
        logs = rng.normal(2, 1, count) + rng.normal(0, 0.25, (2, 2, count))

        def outcome(policy, number, logs=logs):
            tuned, idle = (int(name in policy.parts) for name in ("settings", "idle"))
            return Result("", "optimal", 1, float(np.exp(logs[tuned, idle, number] - 3 * tuned)))

        keeps += (
            "idle" in simulated(count, outcome).judge(Policy.of({"lp/pricing": "s"}, Idle()), UNLIMITED).policy.parts
        )
    assert keeps <= 0.05 * draws


@pytest.mark.parametrize(("objective", "passes"), [(99, True), (50, False), (None, False)])
def test_a_smaller_integral_does_not_make_up_for_a_poor_solution_at_the_limit(objective, passes):
    def outcome(policy, number):
        result = Result("", "time_limit", 100, 600, bound=120, maximize=True, integral=9000 + number)
        return result if policy.is_stock else replace(result, objective=objective, bound=110, integral=1000 + number)

    assert simulated(8, outcome).judge(Policy([Idle()]), UNLIMITED).policy.is_stock != passes


@pytest.mark.parametrize(("bound", "passes"), [(120, True), (140, False)])
def test_earlier_solutions_pass_with_no_smaller_primal_dual_integral_unless_the_final_gap_is_wider(bound, passes):
    def outcome(policy, number):
        found_at, own_bound = (300 + number, 120) if policy.is_stock else (10, bound)
        progress = (Mark(found_at, 100, None),)
        return Result("", "time_limit", 100, 600, bound=own_bound, maximize=True, integral=9000, progress=progress)

    verdict = simulated(8, outcome).judge(Policy([Idle()]), UNLIMITED)
    assert (verdict.won_in == "primal_integral", not verdict.policy.is_stock) == (passes, passes)


def test_solves_that_stop_at_the_gap_asked_for_do_not_count_as_ending_worse():
    def outcome(policy, number):
        return Result("", "optimal", 100, 9 + number if policy.is_stock else 2, bound=99.9 if policy.is_stock else 99.1)

    assert not simulated(8, outcome).judge(Policy([Idle()]), UNLIMITED).policy.is_stock


def test_a_close_case_is_also_judged_on_the_instances_that_stock_had_no_time_for():
    noise = 0.25 * (-1) ** np.arange(60)

    def outcome(policy, number):
        gains = 3 * ("settings" in policy.parts) + (0.15 + noise[number]) * ("idle" in policy.parts)
        return Result("", "optimal", 1, float(np.exp(6 - gains)))

    gate, policy = simulated(60, outcome), Policy.of({"lp/pricing": "s"}, Idle())
    few = replace(gate, instances=gate.instances[:4])
    assert [*few.judge(policy, UNLIMITED).policy.parts] == ["settings"]
    rows = replace(few, spare=gate.instances[4:]).judge(policy, UNLIMITED).parts
    assert [(row["name"], row["runs"], row["kept"]) for row in rows] == [
        ("stock", 4, True),
        ("settings", 4, True),
        ("idle", 60, True),
    ]


@dataclass(frozen=True)
class HurriedGate(SimulatedGate):
    """Its time ends after `allowed` solves, besides stock's from the start."""

    allowed: int = 0
    done: set = field(default_factory=set)

    def _run(self, arms, budget):
        keys = {
            one.name: [(one.name, *arm.policy.parts) for arm in arms if arm.name != "stock"] for one in self.instances
        }
        for key in chain(*keys.values()):
            if len(self.done) < self.allowed:
                self.done.add(key)
        finished = [one for one in self.instances if self.done.issuperset(keys[one.name])]
        return SimulatedGate._run(replace(self, instances=finished), arms, budget)


@pytest.mark.parametrize("allowed", range(8, 17))
def test_the_settings_survive_when_the_time_runs_out_over_a_later_part(allowed):
    def outcome(policy, number):
        return Result(
            "", "optimal", 1, (3, 5, 12, 3)[number] if "settings" in policy.parts else (40, 30, 30, 25)[number]
        )

    gate = HurriedGate(**vars(simulated(4, outcome)), allowed=allowed)
    verdict = gate.judge(Policy.of({"lp/pricing": "s"}, Idle()), Budget.of(4 * allowed))
    assert [*verdict.policy.parts] == ["settings"]


@pytest.mark.parametrize(("allowed", "parts"), [(99, ["settings"]), (12, ["settings", "idle"])])
def test_on_time_outs_parts_are_judged_in_short_runs_and_stay_if_there_is_no_time(allowed, parts):
    def outcome(policy, number):
        return Result(
            "", "time_limit", 100, 600, bound=90, integral=(1000 if "settings" in policy.parts else 9000) + number
        )

    class Shortening(SimulatedGate):
        def _run(self, arms, budget):
            limits.add(self.time_limit)
            finished = self.instances[: allowed // len(arms) if self.time_limit < 600 else None]
            return super(Shortening, replace(self, instances=finished))._run(arms, budget)

    limits, gate = set(), Shortening(**vars(simulated(8, outcome)))
    verdict = gate.judge_time_outs(Policy.of({"lp/pricing": "s"}, Idle()), Budget.of(0), 50)
    assert ([*verdict.policy.parts], limits) == (parts, {50, 600})
    assert any("no time to validate" in note for note in verdict.notes) == ("idle" in parts)


@pytest.mark.parametrize(("best_gain", "is_kept"), [(40, True), (4, False)])
def test_on_time_outs_a_large_gain_that_scatters_is_kept(best_gain, is_kept):
    def outcome(policy, number):
        gain = (best_gain if number % 2 else 0.5) ** ("idle" in policy.parts) * 5 ** ("settings" in policy.parts)
        return Result("", "time_limit", 100, 600, bound=90, integral=(9000 + number) / gain)

    verdict = simulated(6, outcome).judge_time_outs(Policy.of({"lp/pricing": "s"}, Idle()), Budget.of(0), 50)
    assert ("idle" in verdict.policy.parts) == is_kept


@pytest.mark.parametrize(("worst_gain", "passes"), [(1.5, True), (0.9, False)])
def test_on_time_outs_a_large_gain_over_stock_counts_if_it_holds_on_every_instance(worst_gain, passes):
    def outcome(policy, number):
        gain = 1 if policy.is_stock else (worst_gain, 3, 900, 2, 3)[number]
        return Result("", "time_limit", 100, 600, bound=90, integral=9000 / gain)

    assert simulated(5, outcome).judge_time_outs(Policy([Idle()]), UNLIMITED, 50).policy.is_stock != passes


def test_a_large_gain_that_four_instances_leave_uncertain_is_judged_on_more():
    def outcome(policy, number):
        return Result("", "optimal", 1, 12 if policy.is_stock else (11, 0.2, 0.3, 0.2, 1, 0.5, 2, 0.4)[number])

    gate, policy = simulated(8, outcome), Policy.of({"lp/pricing": "s"})
    few = replace(gate, instances=gate.instances[:4])
    assert few.judge(policy, UNLIMITED).policy.is_stock
    assert not replace(few, spare=gate.instances[4:]).judge(policy, UNLIMITED).policy.is_stock

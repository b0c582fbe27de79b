import numpy as np
import pytest

import hemjax
from hemjax import Policy, Selection
from hemjax.parts.cuts.rules import best_cuts, no_cuts
from hemjax.parts.cuts.selector import CutSelector
from hemjax.policy.clock import Clock
from hemjax.solvers.files.reading import open_model
from hemjax.solvers.scip.events import RootStop
from hemjax.solvers.scip.parameters import PROTOCOLS


class Spy(CutSelector):
    """Also works out each cut's features the slow way, from its columns and the LP solution."""

    def cutselselect(self, cuts, forcedcuts, root, maxnselectedcuts):
        variables = self.model.getVars(transformed=True)
        self.names, self.expected = [cut.name for cut in cuts], [slow_features(cut, variables) for cut in cuts]
        return super().cutselselect(cuts, forcedcuts, root, maxnselectedcuts)


def slow_features(cut, variables):
    entries = {column.getVar().name: value for column, value in zip(cut.getCols(), cut.getVals(), strict=True)}
    table = [(entries.get(one.name, 0), one.getLPSol(), one.getObj(), one.isInLP()) for one in variables]
    row, point, objective, in_lp = np.array(table, dtype=float).T
    side = cut.getRhs() - cut.getConstant()
    if row @ point < side:
        row, side = -row, cut.getConstant() - cut.getLhs()
    norm, violation = np.linalg.norm(row), row @ point - side
    unit, direction = row[row != 0] / norm, objective / np.linalg.norm(objective)
    integers = np.mean([column.isIntegral() for column in cut.getCols()])
    summaries = [summary(values) for values in (unit, direction) for summary in (np.mean, np.max, np.min, np.std)]
    relative = violation / (abs(side) if abs(side) > 1e-9 else norm)
    parallelism = abs(row @ direction) / np.linalg.norm(row * in_lp)  # `intobj` adds a column that is not in the LP.
    return [parallelism, violation / norm, np.mean(row != 0), integers, relative, *summaries]


class RowsAfterCuts(RootStop):
    def eventexec(self, event):
        self.rows = [row.name for row in self.model.getLPRowsData()]
        super().eventexec(event)


@pytest.mark.parametrize(("family", "sizes"), [("indset", {"nodes": 90}), ("setcover", {"rows": 150, "columns": 200})])
def test_features_are_right_and_the_lp_gets_the_chosen_cuts_in_order(family, sizes, tmp_path):
    rounds, chosen = [], [5, 0, 7, 2]
    with open_model(hemjax.generate(family, tmp_path, count=1, seed=3, **sizes)[0]) as model:
        model.setParams({**PROTOCOLS["single-round"], "lp/cleanuprowsroot": False, "propagating/maxroundsroot": 0})
        spy, root = (
            Spy(lambda cuts: rounds.append(cuts) or Selection(chosen), hemjax.SolveContext(Clock(), print)),
            RowsAfterCuts(),
        )
        spy.include(model)
        root.include(model)
        model.optimize()
    assert len(rounds) == 1
    np.testing.assert_allclose(rounds[0].features, spy.expected, rtol=1e-4, atol=1e-6)
    assert root.rows[-4:] == [spy.names[index] for index in chosen]


def counting(rule):
    calls = []
    return calls, lambda cuts, rng: calls.append(cuts) or rule(cuts, rng)


@pytest.mark.parametrize("rule", [no_cuts, best_cuts])
def test_the_single_round_protocol_calls_once_and_keeps_the_answer(graph, rule):
    calls, counted = counting(rule)
    assert hemjax.solve(graph, Policy.of(PROTOCOLS["single-round"], rule=counted)).objective == pytest.approx(
        hemjax.solve(graph).objective
    )
    assert len(calls) == 1


def test_leaving_every_round_to_scip_is_exactly_stock(graph):
    calls, counted = counting(lambda cuts, rng: None)
    watched, stock = hemjax.solve(graph, Policy(rule=counted)), hemjax.solve(graph)
    assert [cuts.progress[1] for cuts in calls[:3]] == [0, 1, 2]
    assert (watched.nodes, watched.iterations) == (stock.nodes, stock.iterations)


def test_a_selector_can_end_separation(graph):
    calls, counted = counting(lambda cuts, rng: Selection(range(5), stop=cuts.progress[1] == 1))
    assert hemjax.solve(graph, Policy(rule=counted)).objective == pytest.approx(hemjax.solve(graph).objective)
    assert len(calls) == 2


def test_no_call_at_all_is_normal(cases):
    calls, counted = counting(no_cuts)
    assert hemjax.solve(cases / "06_presolved_empty_rows_cols.mps", Policy(rule=counted)).objective == 30
    assert not calls


@pytest.mark.parametrize(
    ("order", "cause"), [([1, 1], "twice"), ([10**6], "from 0"), ([-1], "from 0"), ([0.5], "integers"), ([[0]], "flat")]
)
def test_a_bad_reply_never_reaches_scip(graph, order, cause):
    with pytest.raises(ValueError, match=cause):
        hemjax.solve(graph, Policy(rule=lambda cuts, rng: Selection(order)))

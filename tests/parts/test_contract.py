"""What holds for every part. A new folder in `hemjax.parts` needs an example here."""

import numpy as np
import pytest

import hemjax
from hemjax import Policy
from hemjax.data.graph import graph_of
from hemjax.data.likeness import SLACK, Envelope
from hemjax.learning.optimizer import initial_graph_params, initialise
from hemjax.models import GraphArchitecture
from hemjax.parts.branching.architecture import BranchingArchitecture
from hemjax.parts.branching.network import init_params
from hemjax.parts.branching.part import Branching
from hemjax.parts.branching.table import empty_table
from hemjax.parts.local_search.part import LocalSearch
from hemjax.parts.memory.part import Memory, MemoryUse
from hemjax.parts.order.part import Order
from hemjax.parts.prediction.architecture import PredictionArchitecture
from hemjax.parts.prediction.network import fresh_params
from hemjax.parts.prediction.part import Prediction
from hemjax.parts.schedule.part import Schedule, Turn
from hemjax.parts.settings.part import Settings
from hemjax.parts.start.part import Start
from hemjax.policy.part import part_names, part_type
from hemjax.policy.safety_net import OVERDUE, UNLIKE, Kind
from hemjax.solvers.files.reading import open_model


@pytest.fixture(scope="module", params=part_names())
def part(request, graph, network, styles):
    problem = hemjax.read_problem(graph)

    def graph_network(part_class, **options):
        architecture = GraphArchitecture(
            width=4, pointer_width=4, clusters=5, attention="dot", encoder="set", **options
        )
        return part_class(architecture, initial_graph_params([graph_of(problem)], architecture, 0))

    size, small = len(problem.cost), BranchingArchitecture(width=4)
    return {
        "settings": lambda: Settings((styles["no cuts"],)),
        "memory": lambda: Memory(
            tuple(problem.column_names), np.zeros((1, size)), np.ones((2, size)), MemoryUse(True, 0.25, True)
        ),
        "cuts": lambda: network(encoder="set", attention="dot"),
        "branching": lambda: Branching(small, initialise(init_params, empty_table(32), small, 0)),
        "local_search": LocalSearch,
        "prediction": lambda: Prediction(fresh_params(PredictionArchitecture(), 0)),
        "schedule": lambda: Schedule((Turn(30),), styles["no cuts"]),
        "order": lambda: graph_network(Order),
        "start": lambda: graph_network(Start, order="none", start=True),
    }[request.param]()


def solve(graph, part, **options):
    return hemjax.solve(graph, Policy([part], **options), **terms(part))


def stock(graph, part):
    return hemjax.solve(graph, **terms(part))


def terms(part):
    """A schedule is for a MILP on HiGHS. Other parts get the MILP if they act inside SCIP, and else its relaxation."""
    return {"solver": "highs"} if isinstance(part, Schedule) else {"relax": not isinstance(part, hemjax.ScipPart)}


def test_it_survives_a_file_beside_another_part(part, tmp_path):
    policy = Policy.of({"lp/pricing": "s"}, part)
    hemjax.save(policy, tmp_path / "policy")
    loaded = hemjax.load(tmp_path / "policy")
    assert type(loaded.parts[part.name]) is part_type(part.name)
    assert loaded.fingerprint() == policy.fingerprint() != loaded.without(part.name).fingerprint()
    assert loaded.describe() == policy.describe()


def test_it_acts_keeps_the_answer_and_is_charged_for_its_time(graph, part):
    own, plain = solve(graph, part), stock(graph, part)
    assert (own.objective, own.fault, own.fallback) == (pytest.approx(plain.objective), None, None)
    assert (own.iterations, own.root_bound) != (plain.iterations, plain.root_bound)
    assert 0 == plain.policy_seconds < own.policy_seconds < own.seconds


def test_on_an_unlike_instance_it_leaves_exactly_stock(graph, part):
    own, plain = solve(graph, part, kinds=[Kind(Envelope([50] * len(SLACK), [51] * len(SLACK)))]), stock(graph, part)
    assert own.fallback.startswith(UNLIKE)
    assert (own.objective, own.nodes, own.iterations) == (plain.objective, plain.nodes, plain.iterations)


def test_once_overdue_it_stands_down(graph, part):
    kinds = [Kind(None, 1e-9, 1e-9)]
    result = solve(graph, part, kinds=kinds)
    assert (result.objective, result.fallback) == (pytest.approx(stock(graph, part).objective), OVERDUE)
    if isinstance(part, hemjax.ScipPart):
        with open_model(graph) as model:
            attached = hemjax.attach(model, Policy([part], kinds=kinds))
            before = attached.policy_seconds
            model.optimize()
            assert attached.policy_seconds == before


def test_it_has_a_learner(part):
    assert issubclass(type(part).learner(), hemjax.Learner)

import pytest

from hemjax import Result
from hemjax.execution.answers import Answers, differ


def optimal(value, maximize=False):
    return Result("f", "optimal", value, bound=value, maximize=maximize)


@pytest.mark.parametrize(("maximize", "better", "worse"), [(False, 10, 11), (True, 11, 10)])
def test_a_false_optimum_is_caught_by_a_better_solution(maximize, better, worse):
    answers = Answers()
    answers.record("a", Result("f", "time_limit", better, maximize=maximize))
    assert "cuts off" in answers.fault("a", optimal(worse, maximize))
    assert answers.fault("a", optimal(better + 1e-8, maximize)) is None
    assert answers.fault("b", optimal(worse, maximize)) is None


def test_false_infeasibility_and_unboundedness_are_caught():
    answers = Answers()
    answers.record("a", optimal(3))
    assert "claims infeasible" in answers.fault("a", Result("f", "infeasible"))
    assert "claims unbounded" in answers.fault("a", Result("f", "unbounded"))


def test_a_solution_that_failed_its_check_is_no_evidence():
    answers = Answers()
    answers.record("a", Result("f", "optimal", 1, fault="violated"))
    assert answers.fault("a", optimal(3)) is None


def test_only_two_verdicts_can_differ():
    assert differ(optimal(1), optimal(2))
    assert differ(optimal(1), Result("f", "infeasible"))
    assert not differ(optimal(1), Result("f", "time_limit", 2))

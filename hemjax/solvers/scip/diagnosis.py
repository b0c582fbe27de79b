"""Reading SCIP's statistics for the plug-ins that cost time and earn nothing, and those that never run."""

from collections import Counter

from hemjax.solvers.knobs import OFF, Candidate, Diagnosis, Profile
from hemjax.solvers.scip.knobs import DIVING, KNOBS, NEIGHBOURHOOD

_NEGLIGIBLE = 0.002  # of a solve's time
_AREAS = ("heuristics", "separating", "propagating")
_PLUGINS = [name for name, knob in KNOBS.items() if OFF in knob.options and name.startswith(_AREAS)]
# These start deep in the tree or with an incumbent, so a few short runs cannot show that they cost nothing.
_IN_THE_TREE = [f"heuristics/{name}" for name in (*DIVING, *NEIGHBOURHOOD)]


def surveys(leader: Candidate) -> dict[str, Candidate]:
    """What to profile: the leader as it is, with all of stock's heuristics on, and with its other plug-ins on."""
    return {
        "leader": leader,
        "heuristics": _switched_on(leader, "heuristics"),
        "others": _switched_on(leader, "separating", "propagating"),
    }


def diagnose(profiles: dict[str, list[Profile]]) -> Diagnosis:
    """From the profiles of each of the `surveys`."""
    seconds = {survey: _mean([one.seconds for one in found]) for survey, found in profiles.items()}
    earned = {survey: _mean([one.earned for one in found]) for survey, found in profiles.items()}
    total = max(seconds["leader"]["total"], 1e-6)
    survey_of = {name: "heuristics" if name.startswith("heuristics") else "others" for name in _PLUGINS}
    shares = {name: max(seconds[survey][name], seconds["leader"][name]) / total for name, survey in survey_of.items()}
    earning = [name for name, survey in survey_of.items() if earned[survey][name] or earned["leader"][name]]
    inert = [name for name in _PLUGINS if shares[name] < _NEGLIGIBLE and name not in (*earning, *_IN_THE_TREE)]
    areas = {name: spent / total for name, spent in seconds["leader"].items() if "/" not in name and name != "total"}
    return Diagnosis(shares, earning, inert, areas)


def _switched_on(candidate: Candidate, *areas: str) -> Candidate:
    return {name: option for name, option in candidate.items() if option != OFF or not name.startswith(areas)}


def _mean(tables: list[dict]) -> Counter:
    total: Counter = Counter()
    for table in tables:
        total.update({name: value / len(tables) for name, value in table.items()})
    return total

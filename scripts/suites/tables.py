"""A suite's tables, from the raw results of its families."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import geometric_mean

from hemjax.interface.sheets import Cell, Sheet
from hemjax.measuring.raw_results import RawResults
from hemjax.measuring.statistics import Speedup
from hemjax.solvers.solver import MEASURE_NAMES, Measure
from suites.tuners import TUNERS


def baseline_of(raw: RawResults) -> str:
    """A MILP is held against SCIP, whichever solver training chose. An LP's first row is its stock solver."""
    return "stock SCIP" if "stock SCIP" in raw.rows else next(iter(raw.rows))


def every_arm(found: Mapping[str, RawResults], measures: Sequence[Measure]) -> Sheet:
    rows: list[list[Cell]] = []
    for family, raw in found.items():
        for arm, row in raw.rows.items():
            gain = raw.speedup(baseline_of(raw), arm, measures[0])
            means = [raw.mean(arm, one) for one in measures]
            rows.append([family, arm, " ".join(row.parts), row.solved, row.wrong, f"{row.gap:.1%}", row.nodes, *means])
            rows[-1] += [str(gain), f"{gain.p_value:.2g}"]
    names = [MEASURE_NAMES[one].capitalize() for one in measures]
    return Sheet(["Family", "", "Parts", "Solved", "Wrong", "Gap", "Nodes", *names, "Over stock", "p"], rows)


def summary(found: Mapping[str, RawResults], measure: Measure) -> Sheet:
    """The policy's gain over each other arm, and its geometric mean over the families that have that arm."""
    gains_over: dict[str, dict[str, Speedup]] = defaultdict(dict)
    for family, raw in found.items():
        own = {arm: raw.speedup(arm, "policy", measure) for arm in raw.rows if arm != "policy"}
        if over_tuners := [own[name] for name in TUNERS if name in own]:
            own["the better tuner"] = min(over_tuners, key=lambda gain: gain.ratio)
        for arm, gain in own.items():
            gains_over[arm][family] = gain
    rows: list[list[Cell]] = []
    for arm, gains in gains_over.items():
        mean = geometric_mean(gain.ratio for gain in gains.values())
        rows.append([arm, *(str(gains.get(family, "")) for family in found), f"{mean:.2f}x"])
    return Sheet(["The policy over", *found, "Geometric mean"], rows)


def options(found: Mapping[str, RawResults]) -> Sheet:
    """What each family was run with, as kept results need not have the defaults."""
    names = dict.fromkeys(name for raw in found.values() for name in raw.options)
    rows: list[list[Cell]] = [[name, *(str(raw.options.get(name)) for raw in found.values())] for name in names]
    return Sheet(["Run with", *found], rows)

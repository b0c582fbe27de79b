"""Where a SCIP solve spent its time, and what each plug-in earned, from SCIP's own statistics."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

from pyscipopt import Model

from hemjax.solvers.knobs import Profile

# Area: its table in the statistics, the field for time, and the fields that count what it earned.
_TABLES = {
    "heuristics": ("heuristics", "time", ("best_solutions_found",)),
    "separating": ("separator", "exec_time", ("cuts_applied", "cutoffs", "domreds_found")),
    "propagating": ("propagator", "total_time", ("cutoffs", "domreds_found")),
}


def read_profile(model: Model) -> Profile | None:
    """None where the statistics are not valid JSON, as with an infinite value in them."""
    with TemporaryDirectory(prefix="hemjax-") as folder:
        path = Path(folder, "statistics.json")
        model.writeStatisticsJson(str(path))
        try:
            tables = json.loads(path.read_bytes())
        except ValueError:
            return None

    seconds: dict[str, float] = {}
    earned: dict[str, int] = {}
    for area, (table, time_field, count_fields) in _TABLES.items():
        plugins = tables.get(table, {}).get("plugins", {})
        for name, plugin in plugins.items():
            seconds[f"{area}/{name}"] = plugin.get(time_field, 0.0)
            earned[f"{area}/{name}"] = sum(plugin.get(field, 0) for field in count_fields)
        seconds[area] = sum(seconds[f"{area}/{name}"] for name in plugins)

    lp = {name: entry.get("time", 0.0) for name, entry in tables.get("lp", {}).items() if isinstance(entry, dict)}
    constraints = tables.get("constiming", {}).get("plugins", {}).values()
    seconds["separating"] += sum(handler["separation_time"] for handler in constraints)
    seconds["propagating"] += sum(handler["propagation_time"] for handler in constraints)
    seconds["branching"] = sum(rule["time"] for rule in tables.get("branchrules", {}).get("plugins", {}).values())
    seconds["lp"] = lp.get("primal_lp", 0.0) + lp.get("dual_lp", 0.0)
    seconds["conflict"] = sum(value for name, value in tables.get("conflict", {}).items() if name.endswith("_time"))
    seconds["presolving"] = tables["timing"]["presolving_time"]
    seconds["total"] = tables["timing"]["solving_time"]
    return Profile(seconds, earned)

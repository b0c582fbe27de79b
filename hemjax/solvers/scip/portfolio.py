"""Where the search starts: styles of solving that have won on other families."""

from hemjax.solvers.knobs import OFF, Candidate
from hemjax.solvers.scip.knobs import DIVING, NEIGHBOURHOOD, OPENING, ROUNDING

_SEPARATORS = ("gomory", "aggregation", "clique", "zerohalf", "impliedbounds", "mcf", "mixing", "rapidlearning")


def _off(area: str, *names: str) -> dict[str, str]:
    return {f"{area}/{name}": OFF for name in names}


_NO_CUTS = {**_off("separating", *_SEPARATORS), "constraint cuts": OFF}
_CHEAP_HEURISTICS = _off("heuristics", *DIVING, *NEIGHBOURHOOD, "feaspump", "intshifting")
_NO_HEURISTICS = {**_CHEAP_HEURISTICS, **_off("heuristics", *ROUNDING, *OPENING)}
_LEAN = {
    "conflict/enable": "False",
    "misc/usesymmetry": "0",
    "propagating/probing/maxprerounds": "0",
    "presolvers": OFF,
    "pairwise presolve": OFF,
    "presolving/maxrestarts": "0",
    "timing/statistictiming": "False",
}
_GRAPH = {**_LEAN, **_NO_CUTS, **_NO_HEURISTICS, "separating/clique": "shallow"}
_ROOT_CUTS = {
    **_LEAN,
    **_CHEAP_HEURISTICS,
    **_off("heuristics", "shifting", "randrounding"),
    "branching": "brief",
    "nodeselection/childsel": "u",
    "separating/aggregation": "root",
    "separating/maxstallroundsroot": "3",
    "separating/rapidlearning": OFF,
}

PORTFOLIO: dict[str, Candidate] = {
    "lighter stock": {
        **_off("heuristics", *NEIGHBOURHOOD),
        "branching": "brief",
        "presolving/maxrestarts": "0",
        "separating/aggregation/maxroundsroot": "10",
        "timing/statistictiming": "False",
    },
    "stock": {},
    "no cuts": {**_LEAN, **_NO_CUTS, **_CHEAP_HEURISTICS, "branching": "brief"},
    "few rounds": {
        **_LEAN,
        **_CHEAP_HEURISTICS,
        "separating/gomory": OFF,
        "separating/maxroundsroot": "6",
        "branching": "once",
        "nodeselection/childsel": "u",
    },
    "all heuristics": {**_LEAN, "branching": "pscost", "separating/maxroundsroot": "6"},
    "small LP": {
        **_LEAN,
        **_NO_CUTS,
        **_CHEAP_HEURISTICS,
        "heuristics/farkasdiving": "default",
        "branching": "briefest",
        "branching/scorefunc": "s",
        "rows": "recalled",
        "separating/maxrounds": "1",
        "presolving/maxrestarts": "1",
        "presolving/immrestartfac": "0.5",
        "propagating/pseudoobj": OFF,
        "lp/refactorinterval": "20",
        "lp/scaling": "0",
        "lp/solutionpolishing": "0",
    },
    "root cuts": {**_ROOT_CUTS, "separating/gomory": "root"},
    "flow cuts": {**_ROOT_CUTS, "separating/gomory": OFF, "separating/aggregation/maxroundsroot": "10"},
    "path cuts": {
        **_ROOT_CUTS,
        **_off("propagating", "pseudoobj", "vbounds"),
        "constraint propagation": OFF,
        "separating/gomory": OFF,
        "separating/aggregation/maxaggrsroot": "12",
        "aggregation effort": "low",
        "lp/rowrepswitch": "0.0",
        "lp/scaling": "0",
        "lp/solutionpolishing": "0",
    },
    "packing": {
        **_LEAN,
        **_NO_CUTS,
        **_CHEAP_HEURISTICS,
        "branching": "inference",
        "nodes": "bfs",
        "nodeselection/childsel": "u",
        "rows": "recalled",
        "separating/maxcutsroot": "30",
        "separating/maxrounds": "3",
        "separating/maxstallroundsroot": "3",
        "separating/poolfreq": "1",
        "cutselection/hybrid/minorthoroot": "0.1",
        "presolving/maxrestarts": "1",
        "propagating/pseudoobj": OFF,
        "lp/scaling": "0",
    },
    "cliques": {
        **_GRAPH,
        "branching": "inference",
        "branching/scorefunc": "s",
        "rows": "removable",
        "separating/clique/maxsepacuts": "50",
        "separating/maxrounds": "3",
        "separating/poolfreq": "3",
        "lp/refactorinterval": "20",
        "lp/rowagelimit": "2",
        "lp/scaling": "0",
    },
    "odd cycles": {
        **_GRAPH,
        "branching": "pscost",
        "separating/oddcycle": "root",
        "separating/oddcycle/usegls": "False",
    },
    "covers": {
        **_LEAN,
        **_NO_CUTS,
        **_CHEAP_HEURISTICS,
        "separating/aggregation": "default",
        "separating/maxstallroundsroot": "3",
        "branching": "brief",
        "nodeselection/childsel": "u",
        "upgrades": OFF,
    },
}

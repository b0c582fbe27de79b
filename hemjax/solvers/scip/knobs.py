"""SCIP's knobs. Each changes effort or strategy; none changes what "optimal" means."""

from collections.abc import Callable

from hemjax.solvers.knobs import DEFAULT, MAJOR, MEDIUM, MINOR, OFF, Candidate, Knob, Parameters, Value, knob
from hemjax.solvers.scip.parameters import INITIAL_ROWS, LINEAR_HANDLERS, REMOVABLE_ROWS, TAILING_OFF

_FIRST = 1_000_000  # a priority above every built-in one


def _handlers(parameter: str, value: Value, handlers: tuple[str, ...] = LINEAR_HANDLERS) -> dict[str, Value]:
    return {f"constraints/{handler}/{parameter}": value for handler in handlers}


def _heuristic(name: str, weight: float, *, on: bool = True, **frequencies: int) -> dict[str, Knob]:
    path = f"heuristics/{name}"
    options: dict[str, Parameters] = {OFF: {f"{path}/freq": -1}} if on else {}
    options.update({label: {f"{path}/freq": freq, f"{path}/freqofs": 0} for label, freq in frequencies.items()})
    return {path: Knob(options, weight)}


def _separator(name: str, weight: float, *labels: str) -> dict[str, Knob]:
    path = f"separating/{name}"
    options: dict[str, Parameters] = {
        OFF: {f"{path}/freq": -1},
        "root": {f"{path}/freq": 0},
        "shallow": {f"{path}/freq": 1},  # depths 1, 4, 16 and so on
        "often": {f"{path}/freq": 1, f"{path}/expbackoff": 2, f"{path}/maxbounddist": 1.0},
        "always": {f"{path}/freq": 1, f"{path}/expbackoff": 1, f"{path}/maxbounddist": 1.0},
    }
    return {path: Knob({label: options[label] for label in labels}, weight)}


def _strong_branching(candidates: int, iterations: int, reliable: float = 1.0) -> Parameters:
    options = {"initcand": candidates, "inititer": iterations, "maxreliable": reliable}
    return {f"branching/relpscost/{name}": value for name, value in options.items()}


def _runs(separator: str) -> Callable[[Candidate], bool]:
    idle = (OFF, DEFAULT) if separator == "oddcycle" else (OFF,)
    return lambda candidate: candidate.get(f"separating/{separator}", DEFAULT) not in idle


def separates(candidate: Candidate) -> bool:
    separators = ("gomory", "aggregation", "clique", "zerohalf", "oddcycle", "mcf")
    return any(_runs(name)(candidate) for name in separators) or not _leaves_rows_alone(candidate)


def _leaves_rows_alone(candidate: Candidate) -> bool:
    return candidate.get("rows") not in ("recalled", "lazy")


def _branches_strongly(candidate: Candidate) -> bool:
    return candidate.get("branching", DEFAULT) not in (*_PLAIN_RULES, "unprobed")


_PLAIN_RULES = ("pscost", "inference", "mostinf", "leastinf")
ROUNDING = ("simplerounding", "randrounding", "zirounding", "rounding", "shifting", "intshifting", "oneopt")
OPENING = ("clique", "locks", "vbounds", "shiftandpropagate")
DIVING = tuple(
    f"{name}diving"
    for name in "adaptive conflict distribution farkas frac guided linesearch objpscost pscost rootsol veclen".split()  # noqa: SIM905
)
NEIGHBOURHOOD = ("alns", "crossover", "gins", "lpface", "rens", "rins")

_HEURISTICS = [
    *(_heuristic(name, MINOR) for name in (*ROUNDING, *OPENING, *DIVING, *NEIGHBOURHOOD)),
    _heuristic("shifting", MINOR, root=0, always=1),
    _heuristic("rounding", MINOR, root=0),
    _heuristic("adaptivediving", MEDIUM, root=0),
    _heuristic("farkasdiving", MEDIUM),
    _heuristic("fracdiving", MINOR, root=0),
    _heuristic("guideddiving", MINOR, often=3),
    _heuristic("pscostdiving", MINOR, root=0, often=3),
    _heuristic("veclendiving", MINOR, root=0),
    _heuristic("feaspump", MEDIUM),
    _heuristic("rens", MEDIUM),
    _heuristic("rins", MEDIUM, often=5),
    _heuristic("alns", MEDIUM, often=5),
    _heuristic("crossover", MINOR, often=5),
    _heuristic("coefdiving", MINOR, on=False, root=0),
    _heuristic("twoopt", MINOR, on=False, always=1),
    _heuristic("mutation", MINOR, on=False, often=5),
]
_QUICK_AGGREGATION: Parameters = {  # Each sum of rows is tried with fewer scalings, and for fewer kinds of cut.
    "separating/aggregation/maxtestdelta": 3,
    "separating/aggregation/trynegscaling": False,
    "separating/knapsackcover/freq": -1,
}
_SEPARATION = [
    _separator("gomory", MAJOR, OFF, "root"),
    _separator("aggregation", MAJOR, OFF, "root", "shallow"),
    _separator("clique", MAJOR, OFF, "shallow", "often", "always"),
    _separator("zerohalf", MEDIUM, OFF, "root", "shallow", "always"),
    _separator("oddcycle", MAJOR, "root", "shallow", "always"),
    _separator("impliedbounds", MEDIUM, OFF, "always"),
    _separator("mcf", MEDIUM, OFF),
    _separator("mixing", MINOR, OFF),
    _separator("rapidlearning", MINOR, OFF),
    {"constraint cuts": Knob({OFF: _handlers("sepafreq", -1)}, MEDIUM, _leaves_rows_alone)},
    knob("separating/maxroundsroot", MAJOR, 1, 3, 6, 15, when=separates),
    knob(TAILING_OFF, MEDIUM, 0.02, 0.1, when=separates),
    knob("separating/maxstallroundsroot", MEDIUM, 1, 3, when=separates),
    knob("separating/maxrounds", MEDIUM, 0, 1, 3, when=separates),
    knob("separating/maxcutsroot", MEDIUM, 30, 150, when=separates),
    knob("separating/maxcuts", MINOR, 10, 500, when=separates),
    knob("separating/poolfreq", MEDIUM, 0, 1, 3, when=separates),
    knob("separating/maxlocalbounddist", MINOR, 1.0, when=separates),
    knob("cutselection/hybrid/minorthoroot", MEDIUM, 0.1, 0.5, when=separates),
    knob("cutselection/hybrid/minortho", MINOR, 0.5, when=separates),
    knob("separating/clique/maxsepacuts", MEDIUM, 3, 50, when=_runs("clique")),
    knob("separating/clique/maxtreenodes", MINOR, 200, when=_runs("clique")),
    knob("separating/oddcycle/usegls", MAJOR, False, when=_runs("oddcycle")),
    knob("separating/oddcycle/liftoddcycles", MEDIUM, True, when=_runs("oddcycle")),
    knob("separating/oddcycle/maxroundsroot", MEDIUM, 3, 30, when=_runs("oddcycle")),
    knob("separating/oddcycle/percenttestvars", MEDIUM, 100, when=_runs("oddcycle")),
    knob("separating/aggregation/maxroundsroot", MEDIUM, 3, 10, when=_runs("aggregation")),
    knob("separating/aggregation/maxaggrsroot", MEDIUM, 0, 2, 12, 24, when=_runs("aggregation")),
    {"aggregation effort": Knob({"low": _QUICK_AGGREGATION}, MEDIUM, _runs("aggregation"))},
    knob("separating/aggregation/maxaggrs", MEDIUM, 0, 1, when=_runs("aggregation")),
    knob("separating/aggregation/maxtriesroot", MEDIUM, 200, when=_runs("aggregation")),
    knob("separating/gomory/maxroundsroot", MINOR, 2, 30, when=_runs("gomory")),
    knob("separating/zerohalf/maxroundsroot", MINOR, 5, when=_runs("zerohalf")),
]
_BRANCHING_RULES: dict[str, Parameters] = {
    **{rule: {f"branching/{rule}/priority": _FIRST} for rule in _PLAIN_RULES},
    "unprobed": {"branching/relpscost/minreliable": 0.0, "branching/relpscost/maxreliable": 0.0},
    "briefest": _strong_branching(5, 10),
    "brief": _strong_branching(20, 25),
    "wide": _strong_branching(100, 10),
    "few": _strong_branching(5, 0),
    "once": _strong_branching(100, 0),
}
_NODE_RULES = ("dfs", "bfs", "restartdfs", "hybridestim")
_TREE = [
    {"branching": Knob(_BRANCHING_RULES, MAJOR)},
    knob("branching/scorefunc", MEDIUM, "s"),
    knob("branching/preferbinary", MINOR, True),
    knob("branching/relpscost/maxproprounds", MINOR, 0, when=_branches_strongly),
    knob("branching/relpscost/maxlookahead", MINOR, 2, when=_branches_strongly),
    knob("branching/checksol", MINOR, False, when=_branches_strongly),
    {"nodes": Knob({rule: {f"nodeselection/{rule}/stdpriority": _FIRST} for rule in _NODE_RULES}, MEDIUM)},
    knob("nodeselection/childsel", MEDIUM, "u", "d", "l", "p"),
    knob("nodeselection/estimate/maxplungequot", MINOR, 1.0, when=lambda candidate: "nodes" not in candidate),
]
_HEAVY_PRESOLVERS = ("domcol", "dualcomp", "dualsparsify", "gateextraction", "sparsify")
_PRESOLVING = [
    knob("presolving/maxrounds", MEDIUM, 1, 3),
    knob("presolving/maxrestarts", MEDIUM, 0, 1),
    knob("presolving/immrestartfac", MINOR, 0.5, when=lambda candidate: candidate.get("presolving/maxrestarts") != "0"),
    knob("estimation/restarts/restartpolicy", MINOR, "n"),
    knob("propagating/probing/maxprerounds", MEDIUM, 0),
    knob("constraints/components/maxprerounds", MINOR, 0),
    knob("misc/usesymmetry", MEDIUM, 0),
    {"upgrades": Knob({OFF: {f"constraints/linear/upgrade/{kind}": False for kind in LINEAR_HANDLERS[1:]}}, MEDIUM)},
    knob("constraints/linear/extractcliques", MINOR, False),
    {"presolvers": Knob({OFF: {f"presolving/{name}/maxrounds": 0 for name in _HEAVY_PRESOLVERS}}, MINOR)},
    {"pairwise presolve": Knob({OFF: _handlers("presolpairwise", False, LINEAR_HANDLERS[:4])}, MINOR)},
]
_PROPAGATION = [
    *(
        {f"propagating/{name}": Knob({OFF: {f"propagating/{name}/freq": -1}}, MINOR)}
        for name in ("pseudoobj", "vbounds", "redcost", "rootredcost")
    ),
    {"constraint propagation": Knob({OFF: _handlers("propfreq", -1)}, MEDIUM)},
    knob("propagating/maxrounds", MINOR, 0, 1),
    knob("conflict/enable", MEDIUM, False),
    knob("conflict/useboundlp", MINOR, "o", when=lambda candidate: "conflict/enable" not in candidate),
]
_REMOVABLE: Parameters = {REMOVABLE_ROWS: True}
_ROW_POLICIES = {
    "removable": _REMOVABLE,
    "recalled": {**_REMOVABLE, **_handlers("sepafreq", 1)},
    "lazy": {**_REMOVABLE, **_handlers("sepafreq", 1), INITIAL_ROWS: False},
}
_LP = [
    {"rows": Knob(_ROW_POLICIES, MAJOR)},
    knob("lp/pricing", MEDIUM, "s", "q", "d"),
    knob("lp/refactorinterval", MEDIUM, 10, 20, 50),
    knob("lp/rowrepswitch", MEDIUM, -1.0, 0.0),
    knob("lp/scaling", MINOR, 0),
    knob("lp/presolving", MINOR, False),
    knob("lp/initalgorithm", MINOR, "p"),
    knob("lp/solutionpolishing", MINOR, 0, 2),
    knob("lp/rowagelimit", MINOR, 2, -1),
    knob("lp/solvefreq", MINOR, 2),
    knob("timing/statistictiming", MINOR, False),
]

KNOBS: dict[str, Knob] = {
    name: one
    for entry in (*_HEURISTICS, *_SEPARATION, *_TREE, *_PRESOLVING, *_PROPAGATION, *_LP)
    for name, one in entry.items()
}

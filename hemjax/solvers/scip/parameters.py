"""SCIP's parameters: the cut-selection paper's two protocols, and those that a policy file may set."""

import re
from typing import Literal

from hemjax.solvers.knobs import OWN_PREFIX, Parameters

Protocol = Literal["single-round", "every-round"]

LINEAR_HANDLERS = ("linear", "setppc", "logicor", "knapsack", "varbound")
_PAPER_SEPARATORS = ("oddcycle", "intobj", "closecuts", "convexproj", "gauge", "eccuts")
_PAPER_ROOT_CUTS = 10_000
_ROOT_CUT_LIMITS = ("aggregation", "eccuts", "gomory", "mcf", "oddcycle", "zerohalf")

PROTOCOLS: dict[Protocol, Parameters] = {
    "single-round": {
        "separating/maxroundsroot": 1,
        "separating/maxrounds": 0,
        "presolving/maxrestarts": 0,
        "separating/maxcutsroot": _PAPER_ROOT_CUTS,
        **{f"separating/{name}/freq": 0 for name in _PAPER_SEPARATORS},
        **{f"separating/{name}/maxsepacutsroot": _PAPER_ROOT_CUTS for name in _ROOT_CUT_LIMITS},
        "separating/clique/maxsepacuts": _PAPER_ROOT_CUTS,
        **{f"constraints/{name}/maxsepacutsroot": _PAPER_ROOT_CUTS for name in ("knapsack", "linear")},
    },
    "every-round": {},
}
# SCIP reads these two only while it reads a file. `Overrides` applies them to a model that is already built.
REMOVABLE_ROWS, INITIAL_ROWS = "reading/dynamicrows", "reading/initialconss"
TAILING_OFF = f"{OWN_PREFIX}tailingoff"  # ends the root's cuts once they gain less than this share

# Effort and strategy only: no tolerance, gap, limit, check or file name is in reach.
_ALLOWED = re.compile(
    r"""
      heuristics/\w+/(freq|freqofs|maxdepth|maxlpiterquot|maxlpiterofs|nodesquot|nodesofs|minfixingrate)
    | separating/(\w+/)?(freq|poolfreq|max(stall)?rounds(root)?|max(sepa)?cuts(root)?|max(local)?bounddist|maxruns)
    | separating/(cutagelimit|\w+/(expbackoff|priority|maxtreenodes)|oddcycle/(liftoddcycles|usegls|multiplecuts))
    | separating/(oddcycle/(percenttestvars|offsettestvars)|aggregation/max(aggrs|tries|fails)(root)?)
    | separating/aggregation/(maxtestdelta|trynegscaling)
    | cutselection/\w+/(priority|minortho(root)?|\w+weight)
    | constraints/(linear|setppc|logicor|knapsack|varbound)/
        (sepafreq|propfreq|presolpairwise|presolusehashing|maxsepacuts(root)?|cliquelifting|extractcliques)
    | constraints/(components/maxprerounds|linear/upgrade/\w+)
    | presolving/((\w+/)?maxrounds|maxrestarts|(imm|sub)?restartfac|restartminred)
    | propagating/(maxrounds(root)?|\w+/(freq|maxprerounds))
    | branching/(\w+/priority|scorefunc|scorefac|preferbinary|checksol)
    | branching/relpscost/((min|max)reliable|init(cand|iter)|maxlookahead|sbiter(quot|ofs)|maxproprounds|\w+weight)
    | branching/relpscost/probingbounds
    | nodeselection/(childsel|\w+/(stdpriority|maxplungequot|minplungedepth|maxplungedepth|selectbestfreq))
    | lp/(pricing|scaling|presolving|initalgorithm|rowrepswitch|solutionpolishing|refactorinterval|solvefreq)
    | lp/(rowagelimit|cleanuprows(root)?|disablecutoff)
    | conflict/(enable|useinflp|useboundlp|useprop|usesb)
    | estimation/restarts/restartpolicy
    | reading/(dynamicrows|initialconss)
    | misc/usesymmetry
    | timing/statistictiming
    """,
    re.VERBOSE,
)


def is_allowed(name: str) -> bool:
    return _ALLOWED.fullmatch(name) is not None


def settings_file_text(parameters: Parameters) -> str:
    """In SCIP's .set format."""
    shown = {name: str(value).upper() if isinstance(value, bool) else value for name, value in parameters.items()}
    return "".join(f"{name} = {value}\n" for name, value in sorted(shown.items()) if not name.startswith(OWN_PREFIX))

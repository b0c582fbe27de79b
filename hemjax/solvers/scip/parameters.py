"""SCIP parameters: the two protocols, which ones a policy may set, and setting them reversibly."""

import re
from collections.abc import Iterable, Mapping
from typing import Literal

from pyscipopt import Constraint, Model

from hemjax.data.errors import InputError
from hemjax.solvers.files.wrappers import collector_paused

Value = bool | int | float | str
Settings = Mapping[str, Value]
Protocol = Literal["single-round", "every-round"]

LINEAR_HANDLERS = ("linear", "setppc", "logicor", "knapsack", "varbound")
_PAPER_SEPARATORS = ("oddcycle", "intobj", "closecuts", "convexproj", "gauge", "eccuts")
_PAPER_ROOT_CUTS = 10_000
_ROOT_CUT_LIMITS = ("aggregation", "eccuts", "gomory", "mcf", "oddcycle", "zerohalf")

PROTOCOLS: dict[Protocol, Settings] = {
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
TAILING_OFF = "hemjax/tailingoff"  # no parameter of SCIP's: the share that `events.TailingOff` takes
END_SEPARATION: Settings = {"separating/maxcutsroot": 0, "separating/maxrounds": 0}

# Effort and strategy only: no tolerance, gap, limit, check or file name is in reach.
_ALLOWED = re.compile(
    r"""
      heuristics/\w+/(freq|freqofs|maxdepth|maxlpiterquot|maxlpiterofs|nodesquot|nodesofs|minfixingrate)
    | separating/(\w+/)?(freq|poolfreq|max(stall)?rounds(root)?|max(sepa)?cuts(root)?|max(local)?bounddist|maxruns)
    | separating/(cutagelimit|\w+/(expbackoff|priority|maxtreenodes)|oddcycle/(liftoddcycles|usegls|multiplecuts))
    | separating/(oddcycle/(percenttestvars|offsettestvars)|aggregation/max(aggrs|tries|fails)(root)?)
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
# SCIP refuses to turn symmetry handling back on during a solve.
_FIXED_WHILE_SOLVING = ("misc/usesymmetry",)


def is_allowed(name: str) -> bool:
    return _ALLOWED.fullmatch(name) is not None


def settings_file_text(settings: Settings) -> str:
    """The settings in SCIP's .set format."""
    shown = {name: str(value).upper() if isinstance(value, bool) else value for name, value in settings.items()}
    return "".join(f"{name} = {value}\n" for name, value in sorted(shown.items()) if name != TAILING_OFF)


def _is_plain_row(row: Constraint) -> bool:
    """Not a user's cut, and not a row whose duals a pricer needs."""
    return row.isEnforced() and row.isChecked() and not row.isModifiable() and row.getConshdlrName() in LINEAR_HANDLERS


class Overrides:
    """A policy's changes to a model's parameters. A parameter that the user has changed stays the user's."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._changed: set[str] = set()

    def apply(self, settings: Settings) -> None:
        for name, value in settings.items():
            try:
                if name != TAILING_OFF:
                    self._set(name, value)
            except (KeyError, ValueError, TypeError, OverflowError):
                raise InputError(f"this SCIP does not accept the policy's setting {name} = {value}") from None
        if settings.keys() & {REMOVABLE_ROWS, INITIAL_ROWS}:
            self._flag_rows()

    def undo(self, names: Iterable[str] | None = None) -> None:
        """Put these parameters, or all, back to their defaults."""
        undone = set(self._changed if names is None else self._changed.intersection(names))
        for name in sorted(undone.difference(_FIXED_WHILE_SOLVING)):
            self._model.resetParam(name)
        if undone & {REMOVABLE_ROWS, INITIAL_ROWS}:
            self._flag_rows()
        self._changed -= undone

    @collector_paused()
    def _flag_rows(self) -> None:
        """A row that leaves the LP is still enforced: SCIP brings it back whenever a solution violates it."""
        model = self._model
        for name, set_flag in ((REMOVABLE_ROWS, model.setRemovable), (INITIAL_ROWS, model.setInitial)):
            if name in self._changed:
                flag = model.getParam(name)
                for row in filter(_is_plain_row, model.getConss()):
                    set_flag(row, flag)

    def _set(self, name: str, value: Value) -> None:
        if name not in self._changed:
            current = self._model.getParam(name)
            self._model.resetParam(name)
            if self._model.getParam(name) == current:
                self._changed.add(name)
            else:
                value = current
        self._model.setParam(name, value)

"""A policy's changes to a SCIP model, which can be taken back and which give way to the user's own."""

from collections.abc import Callable, Iterable
from functools import partial

from pyscipopt import SCIP_EVENTTYPE, SCIP_STAGE, Constraint, Model
from pyscipopt.scip import Event

from hemjax.data.errors import InputError
from hemjax.solvers.files.wrappers import collector_paused
from hemjax.solvers.knobs import OWN_PREFIX, Parameters, Value
from hemjax.solvers.scip.choices import UserChoices, read_choices
from hemjax.solvers.scip.events import Watcher
from hemjax.solvers.scip.parameters import INITIAL_ROWS, LINEAR_HANDLERS, REMOVABLE_ROWS

_FIXED_WHILE_SOLVING = "misc/usesymmetry"  # SCIP refuses to turn symmetry handling back on during a solve.


class Overrides:
    def __init__(self, model: Model, note: Callable[[str], None]) -> None:
        self.user = UserChoices()
        self.values: dict[str, Value] = {}  # those that are in force, with the ones that only parts read
        self._model, self._note, self._is_closed = model, note, False
        self._at_root = _AtRoot()
        self._flagged: dict[str, set[str]] = {}  # by parameter, the names of the rows that it has changed

    def yield_to_user(self) -> None:
        """Look at what the user has chosen by now, and take back whatever is in its way."""
        self.user = read_choices(self._model, self.values)
        forbidden = [name for name in self.values if self.user.forbids(name)]
        for name in forbidden:
            if name in self.user.changed or self.user.has_switched_off(name):
                del self.values[name]
        self.undo(forbidden)
        if self.user.is_delicate:  # The user may have turned off what was off already, so it is never turned on again.
            spared = () if self.user.counts_solutions else ("heuristics/",)
            self.values = {
                name: one for name, one in self.values.items() if one not in (-1, 0) or name.startswith(spared)
            }

    def apply(self, parameters: Parameters) -> None:
        for name, value in parameters.items():
            if self._is_closed or self.user.forbids(name):
                continue
            try:
                if not name.startswith(OWN_PREFIX):
                    self._model.setParam(name, value)
            except KeyError:
                self._note(f"this SCIP has no parameter {name}, so the policy goes without it")
                continue
            except ValueError, TypeError, OverflowError:
                raise InputError(f"this SCIP does not accept the policy's setting {name} = {value}") from None
            self.values[name] = value
            if name in (REMOVABLE_ROWS, INITIAL_ROWS):
                self._flagged[name] = self._flag_rows(name, self._model.getConss(), bool(value))
                if self._at_root.model is None:
                    self._at_root.include(self._model)

    def close(self) -> None:
        """Undo all, and apply nothing from now on."""
        self.undo(self.values)
        self._is_closed = True

    def undo(self, names: Iterable[str]) -> None:
        """Put these parameters back to their defaults. One that the user has set since stays theirs."""
        model, solving = self._model, self._model.getStage() > SCIP_STAGE.TRANSFORMED
        for name in sorted(names):
            if name == _FIXED_WHILE_SOLVING and solving:
                continue
            value = self.values.pop(name, None)
            if value is not None and not name.startswith(OWN_PREFIX) and model.getParam(name) == value:
                model.resetParam(name)
            if flagged := self._flagged.pop(name, None):
                self._at_root.call(partial(self._unflag_rows, name, flagged))

    def restart(self) -> None:
        """Presolve and solve the root again, keeping the incumbent, unless the user's model rules that out."""
        if self.user.allows_restart:
            self._model.restartSolve()

    def _unflag_rows(self, name: str, flagged: set[str]) -> None:
        rows = self._model.getConss(transformed=False) + self._model.getConss()
        self._flag_rows(name, [row for row in rows if row.name in flagged], name == INITIAL_ROWS)

    @collector_paused()
    def _flag_rows(self, name: str, rows: list[Constraint], flag: bool) -> set[str]:
        """A row that leaves the LP is still enforced: SCIP brings it back whenever a solution violates it."""
        removable = name == REMOVABLE_ROWS
        flag_of = Constraint.isRemovable if removable else Constraint.isInitial
        changed = [row for row in rows if flag_of(row) != flag and _is_plain_row(row)]
        for row in changed:
            (self._model.setRemovable if removable else self._model.setInitial)(row, flag)
        return {row.name for row in changed}


class _AtRoot(Watcher):
    """SCIP lets no row's flag change as a solve starts, so such a change waits for the root node."""

    def __init__(self) -> None:
        self._waiting: list[Callable[[], None]] = []

    def call(self, function: Callable[[], None]) -> None:
        if self.model.getStage() != SCIP_STAGE.TRANSFORMED:
            return function()
        self._waiting.append(function)
        self.model.catchEvent(SCIP_EVENTTYPE.NODEFOCUSED, self)

    def eventexec(self, event: Event) -> None:
        while self._waiting:
            self._waiting.pop()()


def _is_plain_row(row: Constraint) -> bool:
    """Not a user's cut, and not a row whose duals a pricer needs."""
    return row.isEnforced() and row.isChecked() and not row.isModifiable() and row.getConshdlrName() in LINEAR_HANDLERS

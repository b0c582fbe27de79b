"""Reading into SCIP, with what its readers say and drop turned into refusals."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from pyscipopt import Model

from hemjax.data.errors import InputError, naming, require
from hemjax.data.solution import TOLERANCE
from hemjax.solvers.files.library import address_of, function
from hemjax.solvers.files.linear_part import linear_part
from hemjax.solvers.files.model_text import is_from_gurobi, model_format, model_text
from hemjax.solvers.files.plain import MARK, Plain, shown
from hemjax.solvers.files.plain_lp import plain_lp, with_listed_columns_declared
from hemjax.solvers.files.plain_mps import plain_mps
from hemjax.solvers.files.wrappers import collector_paused

_COMPLAINT = re.compile(rb"(?:Syntax error|(?<=ERROR: )(?!Error <)).*")
_DROPPED = re.compile(rb'Warning line (\d+): .* for (?:row|variable|SOS) "(.*)" ignored')
_ROUNDING_NOISE, _MODEST = 1e-15, 1e5
_FREE_ROW = re.compile(rb"\n +N +(\S+)")


def open_model(path: Path, *, relax: bool = False) -> AbstractContextManager[Model]:
    """A quiet SCIP model of the file, freed on exit."""
    return freeing(first_reading(path, model_text(path), relax)[1])


@contextmanager
def freeing(model: Model) -> Iterator[Model]:
    try:
        yield model
    finally:
        model.free()


def first_reading(path: Path, text: bytes, relax: bool) -> tuple[Plain, Model]:
    """The file's model, and a text that `load` reads as that model again."""
    with naming(path):
        plain = plain_mps(text) if model_format(path) == "mps" else plain_lp(text, is_from_gurobi(path))
        try:
            model = load(plain, relax)
        except InputError as error:
            if "unknown variable in" not in str(error):
                raise
            plain = plain._replace(text=with_listed_columns_declared(plain.text))
            model = load(plain, relax)
        require(model.getNVars() > 0, "the file holds no model; it has no variables")
        require(abs(model.getObjoffset()) < model.infinity(), "the objective has an infinite constant")
        if plain.negligible:
            _require_negligible(model, plain.negligible)
    return plain, model


@collector_paused()
def load(plain: Plain, relax: bool = False) -> Model:
    model = Model()
    model.hideOutput()
    model.setParam("constraints/SOS1/boundcutsfreq", -1)  # They cut off solutions when a member can be negative.
    _read(model, plain)
    if MARK in plain.text:
        _restore_names(model)
    if relax:
        model.relax()
    return model


def _read(model: Model, plain: Plain) -> None:
    with TemporaryDirectory(prefix="hemjax-") as folder:
        path, messages = Path(folder, f"model.{plain.format}"), Path(folder, "messages")
        path.write_bytes(plain.text)
        failure = None
        with _messages_to(messages, model):
            try:
                model.readProblem(str(path))
            except MemoryError:
                raise MemoryError("SCIP could not hold the model") from None
            except Exception as error:  # PySCIPOpt raises a bare Exception for several of SCIP's return codes.
                failure = str(error)
        said = messages.read_bytes()
    if failure is not None:
        complaint = _COMPLAINT.search(said)
        raise InputError(
            f"not a valid {plain.format.upper()} file: {shown(complaint[0]).strip() if complaint else failure}"
        )
    # SCIP skips an entry for a name that it does not know. That is right only for a spare objective row.
    if dropped := _DROPPED.findall(said):
        spare = set(_FREE_ROW.findall(plain.text, 0, plain.text.find(b"\nCOLUMNS")))
        for number in (int(number) for number, name in dropped if name not in spare):
            line = b" ".join(plain.text.split(b"\n", number)[number - 1].split())
            raise InputError(f"line {number} has a row or column that the file does not declare: {shown(line)}")


def _restore_names(model: Model) -> None:
    """PySCIPOpt cannot rename, but the SCIP library that it has loaded can."""
    for renamer, items in (("SCIPchgVarName", model.getVars()), ("SCIPchgConsName", model.getConss())):
        for item in items:
            if (name := shown(item.name.encode())) != item.name:
                function(renamer, "pps")(address_of(model), item.ptr(), name.encode())


@collector_paused()
def _require_negligible(model: Model, sizes: dict[bytes, float]) -> None:
    """Solvers drop tiny coefficients. That is harmless only where the whole term stays tiny."""
    by_name = {shown(name): size for name, size in sizes.items()}
    held = cache(lambda: _held_by_equations(model))
    for column in model.getVars():
        size, reach = by_name.get(column.name, 0), max(-column.getLbOriginal(), column.getUbOriginal())
        if size * reach <= TOLERANCE:
            continue
        require(
            reach >= model.infinity() and (size <= _ROUNDING_NOISE or column.name in held()),
            f"column {column.name} has the coefficient {size:g}, which solvers take for 0; rescale the column",
        )


def _held_by_equations(model: Model) -> set[str]:
    """The columns in equations, provided that no side or bound of the model is large enough to make them huge."""
    part = linear_part(model)
    limits = np.abs(np.concatenate((part.row_lower, part.row_upper, part.lower, part.upper)))
    if np.any(np.isfinite(limits) & (limits > _MODEST)):
        return set()
    _, columns, starts = part.matrix
    return {part.column_names[index] for index in columns[np.repeat(part.row_lower == part.row_upper, np.diff(starts))]}


@contextmanager
def _messages_to(path: Path, model: Model) -> Iterator[None]:
    """SCIP writes errors straight to standard error. PySCIPOpt's redirection is global, and unsafe without the GIL."""
    sys.stderr.flush()
    model.setLogfile(str(path))
    model.setParam("display/verblevel", 5)
    saved = os.dup(2)
    try:
        with path.open("ab") as sink:
            os.dup2(sink.fileno(), 2)
            yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)
        model.setLogfile(None)
        model.resetParam("display/verblevel")

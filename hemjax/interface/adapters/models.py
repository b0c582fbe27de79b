"""Models that were built in code, as a folder of files for the workers to read."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hemjax.data.errors import InputError, naming, require
from hemjax.data.problem import Problem
from hemjax.data.storage import replacing
from hemjax.solvers.files.linear_part import linear_part, special_constructs
from hemjax.solvers.files.writing import write_mps
from hemjax.solvers.highs import problem_in

Instances = str | os.PathLike | Iterable[Any]
"""A folder, or models of PuLP, Pyomo, CVXPY, PySCIPOpt or highspy, or `Problem`s."""
_MODELS_FOLDER = "given-models"


@contextmanager
def as_folder(instances: Instances, out: str | os.PathLike | None) -> Iterator[Path]:
    """Models are written under `out`, so that a run can resume, and else to a temporary folder."""
    if isinstance(instances, str | os.PathLike):
        yield Path(instances)
        return
    is_many = isinstance(instances, Iterable) and _library_of(instances) is None
    require(is_many, f"instances are a folder or a list of models, not a {type(instances).__name__}")
    with TemporaryDirectory(prefix="hemjax-") as temporary:
        folder = Path(temporary if out is None else out, _MODELS_FOLDER)
        folder.mkdir(parents=True, exist_ok=True)
        written = {_write(model, folder / f"model-{number:05}.mps") for number, model in enumerate(instances, 1)}
        require(written, "the list of models is empty")
        for outdated in set(folder.glob("model-[0-9][0-9][0-9][0-9][0-9].mps")) - written:
            outdated.unlink()
        yield folder


def _write(model: Any, path: Path) -> Path:
    with naming(path.stem), replacing(path) as draft:
        if _library_of(model) == "pyscipopt" and special_constructs(model):
            model.writeProblem(str(draft), verbose=False)
        else:
            write_mps(_problem_of(model).checked(), draft)
    return path


def _problem_of(model: Any) -> Problem:
    match library := _library_of(model):
        case "hemjax":
            return model
        case "pyscipopt":
            return linear_part(model).as_problem()
        case "highspy":
            return problem_in(model)
        case None:
            raise InputError(f"a {type(model).__name__} is no model of PuLP, Pyomo, CVXPY, PySCIPOpt or highspy")
    return import_module(f"{__package__}.for_{library}").problem_of(model)


def _library_of(model: Any) -> str | None:
    """By the names of its classes, so that no library has to be installed."""
    names = {(kind.__module__.partition(".")[0], kind.__name__) for kind in type(model).__mro__}
    classes = {"pulp": "LpProblem", "pyomo": "BlockData", "cvxpy": "Problem", "pyscipopt": "Model", "highspy": "Highs"}
    return next(
        (library for library, name in (*classes.items(), ("hemjax", "Problem")) if (library, name) in names), None
    )

"""Solution files: writing a result, and reading a start."""

import json
import math
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from hemjax.data.errors import InputError, naming, require
from hemjax.data.result import Result
from hemjax.data.solution import BASIS_STATES
from hemjax.data.storage import require_target, write_atomically, write_json
from hemjax.solvers.files.model_text import model_format

_HIGHS_COLUMNS = re.compile(r"^# Columns \S+\n", re.MULTILINE)
_HEADER = re.compile(r"#|(solution status|objective value):|=obj=|.* - objective value ")  # Gurobi, SCIP, MIPLIB, CBC
_ENTRY = re.compile(r"(\S+)\s+(\S+)(?:\s+\(obj:.*\))?|\d+\s+(\S+)\s+(\S+)\s+\S+")  # The second form is CBC's.


def write_solution(path: Path, result: Result) -> None:
    """SCIP's format, or JSON, which also holds an LP's duals and basis."""
    if result.values is None or result.fault is not None:
        return path.resolve().unlink(missing_ok=True)  # An earlier solution must not pass for this model's.
    if path.suffix.lower() != ".json":
        lines = [f"{name} {value!r}\n" for name, value in result.values.items() if value != 0]
        return write_atomically(path, f"objective value: {result.objective!r}\n" + "".join(lines))
    duals, basis = result.duals, result.basis
    states = basis and {side: [BASIS_STATES[state] for state in row] for side, row in basis._asdict().items()}
    record = {"values": result.values, "duals": None if duals is None else duals.tolist(), "basis": states}
    return write_json(path, {"status": result.status, "objective": result.objective, **record})


def require_writable(path: Path, model: Path) -> None:
    """For a solution or a log."""
    require(not model_format(path.resolve()), f"{path}: the output must not overwrite a model file")
    require(path.resolve().suffix != ".safetensors", f"{path}: the output must not overwrite a policy file")
    require_target(path, model)


def read_start(start: str | os.PathLike | Mapping[str, float]) -> dict[str, float]:
    """Values by name. A file is in one of the formats above, or in that of HiGHS, Gurobi, CBC or MIPLIB."""
    if isinstance(start, Mapping):
        return {name: _number(name, value) for name, value in start.items()}
    path = Path(start)
    require(path.is_file(), f"{path}: no such solution file")
    with naming(path):
        try:
            text = path.read_text(encoding="utf-8-sig")
            entries = json.loads(text)["values"].items() if path.suffix.lower() == ".json" else list(_entries(text))
        except UnicodeDecodeError, json.JSONDecodeError, KeyError, TypeError, AttributeError:
            raise InputError("not a solution file in UTF-8") from None
        require(text.strip(), "the file is empty")
        values = {name: _number(name, value) for name, value in entries}
        for name, value in entries:
            require(float(value) == values[name], f"{name} has two values")
        return values


def _entries(text: str) -> Iterator[tuple[str, str]]:
    if columns := _HIGHS_COLUMNS.search(text):
        text = text[columns.end() :].partition("\n#")[0]
    for line in filter(None, map(str.strip, text.splitlines())):
        if not _HEADER.match(line):
            if not (entry := _ENTRY.fullmatch(line)):
                raise InputError(f"a line is not a name and a value: {line[:80]}")
            yield (entry[1], entry[2]) if entry[1] else (entry[3], entry[4])


def _number(name: str, value: str | float) -> float:
    try:
        number = float(value)
    except TypeError, ValueError:
        number = math.nan
    require(math.isfinite(number), f"the start's value for {name} is not a finite number: {value!r}")
    return number

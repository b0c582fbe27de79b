"""Writing a model file again, in a policy's order."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from hemjax.data.errors import require
from hemjax.data.layout import Layout, arrange, completed
from hemjax.data.problem import Problem
from hemjax.data.storage import require_target, write_json
from hemjax.policy.array_rollout import layout_of
from hemjax.policy.file import PolicySource, load
from hemjax.solvers.files.model_file import problem_of
from hemjax.solvers.files.reading import open_model
from hemjax.solvers.files.writing import write_mps


@dataclass(frozen=True)
class Reordering:
    before: Problem
    after: Problem
    columns: np.ndarray  # for each new position, the position in the original
    rows: np.ndarray


def reorder(
    file: str | os.PathLike, out: str | os.PathLike, policy: PolicySource, *, relax: bool = False
) -> Reordering:
    """Write an equivalent MPS file to `out`, and the permutation beside it as `<out>.permutation.json`."""
    file, out, policy = Path(file), Path(out), load(policy)
    permutation = out.with_name(f"{out.name}.permutation.json")
    require(out.suffix.lower() == ".mps", f"{out}: the reordered model is an MPS file; name it .mps")
    for target in (out, permutation):
        require_target(target, file)
    with open_model(file, relax=relax) as model:
        before = problem_of(model, file, "reordering")
    columns, rows = completed(before, layout_of(before, policy)[0])
    names = [[given[index] for index in order] for given, order in zip(before.names(), (columns, rows), strict=True)]
    after = replace(arrange(before, Layout(columns, rows)), column_names=names[0], row_names=names[1])
    with TemporaryDirectory(prefix=".", dir=out.parent) as scratch:
        write_mps(after, Path(scratch, "model.mps"))
        write_json(permutation, {"columns": columns.tolist(), "rows": rows.tolist()})
        Path(scratch, "model.mps").replace(out)
    return Reordering(before, after, columns, rows)

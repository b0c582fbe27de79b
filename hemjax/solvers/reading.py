"""Reading a file into SCIP. Every solver gets its model this way, so one file means one model."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
from pathlib import Path
from tempfile import TemporaryDirectory

from pyscipopt import Model

from hemjax.data.errors import InputError, require
from hemjax.solvers.model_text import model_format, model_text


@contextmanager
def open_model(path: Path, *, relax: bool = False, text: bytes | None = None) -> Iterator[Model]:
    """A quiet SCIP model of the file, freed on exit. Pass `text` if `model_text` has been called already."""
    model = Model()
    try:
        model.redirectOutput()
        model.hideOutput()
        _read(model, path, text or model_text(path))
        if relax:
            model.relax()
        yield model
    finally:
        model.free()


def _read(model: Model, path: Path, text: bytes) -> None:
    with TemporaryDirectory(prefix="hemjax-") as folder, redirect_stderr(io.StringIO()) as complaints:
        tidy = Path(folder, f"model.{model_format(path)}")
        tidy.write_bytes(text)
        try:
            model.readProblem(str(tidy))
        except Exception as error:  # PySCIPOpt raises a bare Exception for several of SCIP's return codes.
            causes = re.findall(r"ERROR: (.*\S)", complaints.getvalue()) or [str(error)]
            raise InputError(f"{path}: not a valid {tidy.suffix[1:].upper()} file: {causes[0]}") from None
    require(model.getNVars() > 0, f"{path}: the file holds no model; it has no variables")

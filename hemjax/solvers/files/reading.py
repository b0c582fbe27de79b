"""Reading a file into SCIP. Every solver gets its model this way, so one file means one model."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from pyscipopt import Model

from hemjax.data.errors import InputError, require
from hemjax.solvers.files.model_text import model_format, model_text
from hemjax.solvers.files.wrappers import collector_paused

_COMPLAINT = re.compile(r"(?:Syntax error|ERROR: (?!Error <)).*")
_DROPPED = re.compile(r'Warning line (\d+): .* for row "(.*)" ignored')
_FREE_ROW = re.compile(rb"^[ \t]+N[ \t]+(.*\S)", re.MULTILINE)


@contextmanager
def open_model(path: Path, *, relax: bool = False, text: bytes | None = None) -> Iterator[Model]:
    """A quiet SCIP model of the file, freed on exit. Pass `text` if `model_text` has been called already."""
    model = Model()
    try:
        model.hideOutput()
        _read(model, path, text or model_text(path))
        if relax:
            with collector_paused():
                model.relax()
        yield model
    finally:
        model.free()


def _read(model: Model, path: Path, text: bytes) -> None:
    with TemporaryDirectory(prefix="hemjax-") as folder:
        tidy, messages = Path(folder, f"model.{model_format(path)}"), Path(folder, "messages")
        tidy.write_bytes(text)
        failure = None
        with _messages_to(messages, model):
            try:
                model.readProblem(str(tidy))
            except MemoryError:
                raise MemoryError(f"{path}: SCIP could not hold the model") from None
            except Exception as error:  # PySCIPOpt raises a bare Exception for several of SCIP's return codes.
                failure = str(error)
        said = messages.read_text(errors="replace")
    if failure is not None:
        complaint = _COMPLAINT.search(said)
        cause = complaint[0].removeprefix("ERROR: ").strip() if complaint else failure
        raise InputError(f"{path}: not a valid {tidy.suffix[1:].upper()} file: {cause}")
    require(model.getNVars() > 0, f"{path}: the file holds no model; it has no variables")
    _require_nothing_dropped(path, text, said)


def _require_nothing_dropped(path: Path, text: bytes, said: str) -> None:
    """SCIP skips entries of a row that it does not know. That is right only for a spare objective row."""
    if dropped := _DROPPED.findall(said):
        declared = _FREE_ROW.findall(text[: text.find(b"\nCOLUMNS")])
        free = {name.decode(errors="replace").replace(" ", "_") for name in declared}
        for line, row in dropped:
            require(row in free, f"{path}: line {line} names the row {row}, which ROWS does not declare")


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

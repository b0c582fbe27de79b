"""The `hemjax` command."""

import io
import os
import re
import sys
from contextlib import redirect_stderr
from itertools import takewhile

import tyro

from hemjax.data.errors import InputError
from hemjax.execution.worker import use_compilation_cache
from hemjax.interface import interrupts
from hemjax.interface.commands.files import Reorder, Solve, Variability
from hemjax.interface.commands.folders import Demo, Evaluate, Repeat, Sweep, Train
from hemjax.interface.commands.generating import Generate
from hemjax.interface.messages import complain

Command = Demo | Generate | Train | Evaluate | Solve | Reorder | Variability | Sweep | Repeat


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Idle BLAS threads spin, which would count as solve time.
    use_compilation_cache()
    if sys.argv[1:2] == ["solve"]:
        interrupts.end_at_once()
    else:
        interrupts.end_after_grace()
    sys.exit(run(sys.argv[1:]))


def run(arguments: list[str]) -> int:
    try:
        return _parse(arguments).run()
    except InputError as error:
        return complain(error)
    except MemoryError as error:
        return complain(f"out of memory: {error}")
    except BrokenPipeError:
        return 141
    except OSError as error:
        return complain(f"{error.filename}: {error.strerror}" if error.filename else error)
    except KeyboardInterrupt:
        complain("interrupted; training and evaluation resume when you repeat the command")
        return interrupts.STATUS


def _parse(arguments: list[str]) -> Command:
    description = "Learn to make a MILP or LP solver faster on a family of instances, with the same answers."
    try:
        with redirect_stderr(io.StringIO()) as complaint:
            return tyro.cli(Command, prog="hemjax", description=description, args=arguments or ["--help"])  # type: ignore[call-overload]
    except SystemExit as ending:
        if not ending.code:
            raise
    # tyro draws a box of advice, whose first section is the cause.
    box = re.sub(r"\x1b\[[\d;]*m", "", complaint.getvalue())
    section = takewhile(lambda line: line and "──" not in line, (line.strip("│ ") for line in box.splitlines()[1:]))
    raise InputError(f"{' '.join(section).rstrip('.')}; see --help")

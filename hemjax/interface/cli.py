"""The `hemjax` command."""

import os
import sys

import tyro

from hemjax.data.errors import InputError
from hemjax.interface.commands import Demo, Evaluate, Generate, Solve, Train
from hemjax.interface.messages import complain
from hemjax.learning.worker import use_compilation_cache


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Idle BLAS threads spin, which would count as solve time.
    use_compilation_cache()
    sys.exit(run(sys.argv[1:]))


def run(arguments: list[str]) -> int:
    try:
        return tyro.cli(
            Demo | Generate | Train | Evaluate | Solve,  # type: ignore[call-overload]
            prog="hemjax",
            description="Learn to make SCIP faster on a family of instances, with the same answers.",
            args=arguments,
        ).run()
    except InputError as error:
        return complain(error)
    except BrokenPipeError:
        return 141
    except OSError as error:
        return complain(f"{error.filename}: {error.strerror}" if error.filename else error)
    except KeyboardInterrupt:
        complain("interrupted; training and evaluation resume when you repeat the command")
        return 130

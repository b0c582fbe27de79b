"""The `hemjax` command."""

import os
import sys
from importlib import import_module
from typing import Any

import tyro
from tyro import _errors as rejections

from hemjax.data.errors import InputError, require
from hemjax.execution.worker import use_compilation_cache
from hemjax.interface import interrupts
from hemjax.interface.messages import complain

# Each command's module in `commands`, where its class has the command's name, and what it does.
COMMANDS = {
    "demo": ("demos", "Train a network on generated instances, and test it on fresh ones, in about five minutes."),
    "generate": ("generating", "Write seeded instances of a family as MPS files."),
    "train": ("folders", "Train a policy on a folder of similar instances."),
    "evaluate": ("folders", "Compare a policy with the stock solver, on the instances that it was not trained on."),
    "solve": ("files", "Solve model files, under a policy or with the stock solver."),
    "reorder": ("files", "Write an equivalent MPS file in a policy's order, and the permutation beside it."),
    "variability": ("files", "Show how much a file's solve varies with its order, and with the seed alone."),
    "sweep": ("folders", "Train for many choices of options and seeds, and rank them."),
    "repeat": ("folders", "Train again with the instances and options that a run saved."),
}
DESCRIPTION = "Learn to make a MILP or LP solver faster on a family of instances, with the same answers."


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
        if arguments[:1] in ([], ["-h"], ["--help"]):
            lines = (f"  {name:13}{summary}" for name, (_, summary) in COMMANDS.items())
            print("usage: hemjax COMMAND [--help] ...", "", DESCRIPTION, "", *lines, sep="\n")
            return 0
        return _parse(*arguments).run()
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


def _parse(name: str, *options: str) -> Any:
    """Load only the command that is named, so that it starts quickly."""
    require(not name.startswith("-"), f"unknown argument {name}; name a command first")
    require(name in COMMANDS, f"no command {name}; there are {', '.join(COMMANDS)}")
    module, summary = COMMANDS[name]
    command = getattr(import_module(f"hemjax.interface.commands.{module}"), name.title())
    with rejections.on_parse_error(_reject):
        return tyro.cli(command, prog=f"hemjax {name}", description=summary, args=options)


def _reject(event: rejections.ParseErrorEvent) -> None:
    """Give one line in place of tyro's box. tyro may change these events, so pyproject.toml pins its version."""
    match event:
        case rejections.UnrecognizedArgs(tokens=tokens) | rejections.MissingArgs(unrecognized_tokens=[_, *_] as tokens):
            cause = f"unknown argument {' '.join(tokens)}"
        case rejections.MissingArgs(missing_arguments=missing):
            cause = f"missing {', '.join(one.arg.display_name() for one in missing)}"
        case rejections.InvalidChoice(argument=option, value=value, choices=choices):
            cause = f"{option.display_name()} must be one of {', '.join(choices)}, not {value!r}"
        case rejections.BadValue(argument=option):
            cause = f"{option.display_name()} needs a value"
        case rejections.InstantiationFailure(argument=culprit, message=message):
            cause = f"{culprit.display_name()}: {message.splitlines()[0].rstrip('. ')}" if culprit else message
        case _:
            cause = "these arguments do not go together"
    raise InputError(f"{cause}; see {event.prog} --help")

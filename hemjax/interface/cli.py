"""The `hemjax` command."""

import os
import sys
from importlib import import_module
from typing import Any, Union

import tyro
from tyro import _errors as rejections

from hemjax.data.errors import InputError, require
from hemjax.execution.worker import use_compilation_cache
from hemjax.interface import interrupts
from hemjax.interface.messages import complain

# Each command's module in `commands`, where its class has the command's name.
COMMANDS = {
    "demo": "folders",
    "generate": "generating",
    "train": "folders",
    "evaluate": "folders",
    "solve": "files",
    "reorder": "files",
    "variability": "files",
    "sweep": "folders",
    "repeat": "folders",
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


def _parse(arguments: list[str]) -> Any:
    """Load only the command that is named, so that it starts quickly."""
    name, *options = arguments or ["--help"]
    with rejections.on_parse_error(_reject):
        if name in COMMANDS:
            return tyro.cli(_command(name), prog=f"hemjax {name}", args=options)
        require(name.startswith("-"), f"no command {name}; there are {', '.join(COMMANDS)}")
        any_command: Any = Union[*map(_command, COMMANDS)]
        return tyro.cli(any_command, prog="hemjax", description=DESCRIPTION, args=[name, *options])


def _command(name: str) -> Any:
    return getattr(import_module(f"hemjax.interface.commands.{COMMANDS[name]}"), name.title())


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
        case rejections.MissingSubcommand():
            cause = "name a command"
        case _:
            cause = "these arguments do not go together"
    raise InputError(f"{cause}; see {event.prog} --help")

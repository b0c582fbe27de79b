"""Errors that are the user's to fix."""

from typing import Literal, get_args, get_origin, get_type_hints


class InputError(ValueError):
    """Unusable input. The message is one line that names the file or option, and the cause."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise InputError(message)


def require_choices(record: object) -> None:
    """Check a dataclass's `Literal` fields, which Python itself does not."""
    for name, kind in get_type_hints(type(record)).items():
        if get_origin(kind) is Literal:
            value, choices = getattr(record, name), get_args(kind)
            require(value in choices, f"{name} must be one of {', '.join(choices)}, not {value!r}")

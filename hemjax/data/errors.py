"""Errors that are the user's to fix."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

_type_hints: Any = cache(get_type_hints)


class InputError(ValueError):
    """Unusable input. The message is one line that names the file or option, and the cause."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise InputError(message)


@contextmanager
def naming(place: object) -> Iterator[None]:
    """Put the file or folder ahead of the message of an `InputError`."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def require_choices(record: object) -> None:
    """Check a dataclass's `Literal` fields, which Python itself does not."""
    for name, kind in _type_hints(type(record)).items():
        value, alternatives = getattr(record, name), get_args(kind) if get_origin(kind) is Union else (kind,)
        choices = [choice for one in alternatives if get_origin(one) is Literal for choice in get_args(one)]
        allowed = not choices or value in choices or (alternatives[1:] and (value is None or callable(value)))
        require(allowed, f"{name} must be one of {', '.join(choices)}, not {value!r}")

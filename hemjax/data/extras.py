"""Packages that only some features need."""

from importlib import import_module
from types import ModuleType

from hemjax.data.errors import InputError


def import_extra(module: str, extra: str) -> ModuleType:
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(f"this needs {error.name}; install it with: pip install 'hemjax[{extra}]'") from None

"""The C library that PySCIPOpt has loaded, for what PySCIPOpt cannot do, or does one number at a time."""

import ctypes
from functools import cache
from typing import Any

from pyscipopt import Model, scip

_TYPES: dict[str, Any] = {
    "p": ctypes.c_void_p,
    "q": ctypes.c_int64,
    "i": ctypes.c_int,
    "d": ctypes.c_double,
    "s": ctypes.c_char_p,
}
_OKAY = 1
_UNWRAP = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


@cache
def function(name: str, arguments: str, result: str | None = None) -> Any:
    """Types are letters: p is a pointer, q a pointer as a number, i an int, d a double and s a string.

    With no `result`, SCIP's return code is checked.
    """
    called = ctypes.PyDLL(scip.__file__)[name]  # Releasing the interpreter's lock would cost more than most calls.
    called.argtypes, called.restype = [_TYPES[letter] for letter in arguments], _TYPES[result or "i"]
    if result is None:
        called.errcheck = _require_okay  # type: ignore[assignment]
    return called


def address_of(model: Model) -> int:
    return _UNWRAP(model.to_ptr(False), b"scip")


def _require_okay(code: int, called: Any, arguments: tuple) -> int:
    if code != _OKAY:
        raise RuntimeError(f"{called.__name__} failed with SCIP's return code {code}")
    return code

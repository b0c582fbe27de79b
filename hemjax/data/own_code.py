"""A researcher's own functions and classes: their names, whether they were edited, and loading them from a file."""

import hashlib
import os
import runpy
import sys
import sysconfig
from collections.abc import Iterable, Mapping
from functools import cached_property, partial
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from hemjax.data.errors import require

Library = list[tuple[str, Any]]
"""Own code by name. A name may stand twice, as every lambda has the same one."""


class OwnCode:
    """A function or class that equals its copies in other processes, so that a network which uses it compiles once."""

    def __init__(self, target: Any) -> None:
        self.target: Any = target.target if isinstance(target, OwnCode) else target
        self.name = _name_of(self.target)

    @cached_property
    def digest(self) -> str:
        """Changes with the code, and with the user's helpers and constants that it refers to."""
        return hashlib.sha256(repr(_outline(self.target, [], is_own=True)).encode()).hexdigest()[:16]

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.target(*arguments, **keywords)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, OwnCode) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)


def library_of(sources: Iterable[Any]) -> Library:
    """Each source is a function, a class, or the path of a Python file, which is run."""
    library: Library = []
    for source in sources:
        named: dict[str, Any] = {}
        if isinstance(source, str | os.PathLike):
            require(Path(source).is_file() and Path(source).suffix == ".py", f"{source}: no such Python file")
            # The module is not left importable, so its code travels to the workers whole.
            named = runpy.run_path(os.fspath(source), run_name=f"own_{Path(source).stem}")
        targets = [OwnCode(one).target for one in (named.values() if named else [source])]
        library += [*named.items(), *((_name_of(target), target) for target in targets if callable(target))]
    return library


def _name_of(target: Any) -> str:
    if isinstance(target, partial):
        given = [*map(repr, target.args), *(f"{name}={value!r}" for name, value in sorted(target.keywords.items()))]
        return f"{_name_of(target.func)}({', '.join(text for text in given if ' at 0x' not in text)})"
    return getattr(target, "__name__", type(target).__name__)


def _outline(value: Any, parents: list[int], is_own: bool = False) -> Any:
    """Plain data that stands for `value`. Installed libraries stand by their names alone."""
    if value is None or isinstance(value, str | bytes | int | float | os.PathLike | range):
        return value
    if id(value) in parents:
        return "recursion"
    inner = partial(_outline, parents=[*parents, id(value)])
    if isinstance(value, ModuleType):
        return value.__name__
    if isinstance(value, FunctionType | type) and not is_own and _is_installed(value.__module__):
        cells = [cell.cell_contents for cell in getattr(value, "__closure__", None) or ()]
        return value.__module__, value.__qualname__, inner(cells) if "<locals>" in value.__qualname__ else None
    if isinstance(value, FunctionType):
        names = _names_in(value.__code__)
        used = {name: value.__globals__[name] for name in names if name in value.__globals__}
        modules = [one for one in used.values() if isinstance(one, ModuleType) and not _is_installed(one.__name__)]
        members = [vars(module)[name] for module in modules for name in names if name in vars(module)]
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        return inner([value.__code__, value.__defaults__, value.__kwdefaults__, used, members, cells])
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, inner(value.co_consts)
    if isinstance(value, type):
        members = [item for item in vars(value).items() if item[0] == "__call__" or not item[0].startswith("__")]
        return value.__name__, inner([value.__bases__, sorted(members, key=lambda item: item[0])])
    if isinstance(value, partial):
        return inner(value.func, is_own=is_own), inner([value.args, value.keywords])
    if isinstance(value, MethodType | staticmethod | classmethod):
        return inner([value.__func__, getattr(value, "__self__", None)])
    if isinstance(value, Mapping | list | tuple):
        return [inner(item) for item in (value.items() if isinstance(value, Mapping) else value)]
    if isinstance(value, set | frozenset):
        return sorted(repr(inner(item)) for item in value)
    if hasattr(value, "tobytes"):
        return hashlib.sha256(value.tobytes()).hexdigest()
    is_record = hasattr(value, "__dataclass_fields__") or not _is_installed(type(value).__module__)
    return inner(
        [type(value), getattr(value, "__wrapped__", None), getattr(value, "__dict__", None) if is_record else None]
    )


def _names_in(code: CodeType) -> list[str]:
    nested = [name for one in code.co_consts if isinstance(one, CodeType) for name in _names_in(one)]
    return [*code.co_names, *nested]


def _is_installed(module: str | None) -> bool:
    package = (module or "").partition(".")[0]
    file = getattr(sys.modules.get(package), "__file__", None) or ""
    return package in ("hemjax", *sys.stdlib_module_names) or file.startswith(sysconfig.get_path("purelib"))

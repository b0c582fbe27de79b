"""The options of `train`: those of every run, those of every network, and each part's own."""

from dataclasses import dataclass, fields
from os import PathLike
from pathlib import Path
from typing import Any

from hemjax.data.errors import require
from hemjax.data.own_code import Library, OwnCode, library_of
from hemjax.execution.instances import HoldOut
from hemjax.learning.options import DEFAULTS, REWARD_NAMES, NetworkOptions
from hemjax.measuring.options import CodeOption, CommonOptions, require_positive
from hemjax.policy.part import part_module, part_names, part_type

# A part with named methods has a module `options`, with their defaults in `METHODS` and a dataclass `Options`.
_MODULES = {name: module for name in part_names() if (module := part_module(name, "options"))}
_METHOD_CLASSES = (NetworkOptions, *(module.Options for module in _MODULES.values()))
_METHODS = {method: (name, own) for name, module in _MODULES.items() for method, own in module.METHODS.items()}
METHOD_OPTIONS = tuple(option.name for options in _METHOD_CLASSES for option in fields(options))
_AUTO_OPTIONS = ("parts", "target", "start_from")
# The options that take code of your own, each with its built-in choices.
_CODE_OPTIONS = {
    "reward": REWARD_NAMES,
    "encoder": ("lstm", "set"),
    "decoder": ("pointer", "scores"),
    "loss": ("ppo",),
    "optimizer": (),
}


@dataclass(frozen=True, kw_only=True)
class RunOptions(CodeOption, CommonOptions):
    minutes: float = 15.0
    """The most wall time for the whole run, validation included."""
    method: str = "auto"
    """auto keeps what is fastest. hem, hem-no-h, hem-ratio, hem-ratio-order, hem-plus, sbp, reorder, or a part of
    your own is trained alone and saved as asked."""
    parts: tuple[str, ...] | None = None
    """What auto may learn: settings, memory, branching, local_search, prediction, cuts, start, order, or your own.
    Default: all that fit."""
    target: Path | None = None
    """A folder with a few larger instances of the same kind, which the policy is for as well."""
    start_from: str | None = None
    """A policy to build on, which stays unless the new one beats it. With --target, only the targets are added."""
    threads: int = 1
    """Cores that a solve will have. Training then also chooses who races on the further ones."""
    hold_out: HoldOut = "random"
    """Which instances validate and test: random ones, the newest by their files' times, or the last by name."""
    seed: int = 0
    """Seed of the split, the search and the weights."""
    split_seed: int | None = None
    """Another seed for the split alone."""
    tensorboard: bool = False
    """Also log the metrics for TensorBoard."""
    save_rollouts: bool = False
    """Keep each step's samples as plain arrays."""


@dataclass(frozen=True, kw_only=True)
class TrainOptions(*reversed(_METHOD_CLASSES), RunOptions):  # type: ignore[misc]
    """As the user gave them. From Python, an option that names own code may also be the code itself."""

    def __post_init__(self) -> None:
        """`TrainConfig` does the checking."""


class TrainConfig(TrainOptions):
    """Checked, with the method's defaults filled in and own code looked up."""

    def __init__(self, **options: Any) -> None:
        unknown = sorted(options.keys() - {option.name for option in fields(TrainOptions)})
        require(not unknown, f"{', '.join(unknown)} is not an option of train; see `hemjax train --help`")
        super().__init__(**options)
        self._given = options
        self.library: Library = library_of(
            [*_listed(self.code), *filter(callable, [self.method, *_listed(self.parts)])]
        )
        values: Any = vars(self)
        values["method"], values["parts"] = _name(self.method), self.parts and tuple(map(_name, _listed(self.parts)))
        defaults = self._defaults()
        for name in METHOD_OPTIONS:
            owner = next(method for method, (_, own) in _METHODS.items() if name in own)
            fits = name in defaults or values[name] in (None, ())
            require(fits, f"{name} is an option of method {owner}, not {self.method}")
            values[name] = defaults.get(name) if values[name] is None else values[name]
        values |= {name: self._looked_up(name, values[name], choices) for name, choices in _CODE_OPTIONS.items()}
        values["features"] = tuple(self._looked_up("features", one, ()) for one in _listed(self.features))
        self.library += library_of(self.own_code())
        CommonOptions.__post_init__(self)
        for options_class in _METHOD_CLASSES:
            options_class.check(self)
        require_positive(self, "minutes")
        require(0 <= self.seed < 2**31, "seed must be between 0 and 2147483647")
        require((self.split_seed or 0) >= 0, "split_seed must be 0 or more")
        for name in _AUTO_OPTIONS:
            require(
                values[name] is None or self.method == "auto", f"{name} is an option of method auto, not {self.method}"
            )
        require(self.threads == 1 or self.method == "auto", f"threads is an option of method auto, not {self.method}")
        for name in ("target", "start_from"):
            require(isinstance(values[name], str | PathLike | None), f"{name} must be a path or a name")
        values["target"] = self.target and Path(self.target)
        if self.start_from is not None and Path(self.start_from).exists():
            values["start_from"] = str(Path(self.start_from).resolve())
        self.part_types()

    def part_types(self) -> list[Any]:
        """The classes of the parts that this run may learn, in the order of their turns."""
        names = [_METHODS.get(self.method, [self.method])[0]] if self.method != "auto" else self.parts or part_names()
        return sorted((part_type(name, self.library) for name in dict.fromkeys(names)), key=lambda part: part.turn)

    def for_method(self, method: str, **changes: Any) -> TrainConfig:
        """This run's options, with those of a method that `auto` trains."""
        own = [part for part in self.part_types() if part.name == method]
        return TrainConfig(
            **self._given
            | dict.fromkeys(_AUTO_OPTIONS)
            | {"method": own[0] if own else method, "threads": 1, **changes}
        )

    def own_code(self) -> list[OwnCode]:
        given = [*(getattr(self, name) for name in _CODE_OPTIONS), *self.features]
        parts = [OwnCode(part) for part in self.part_types() if not part.__module__.startswith("hemjax.")]
        return [one for one in given if isinstance(one, OwnCode)] + parts

    def as_json(self) -> dict[str, Any]:
        """Own code stands by its name."""

        def plain(value: Any) -> Any:
            if isinstance(value, tuple):
                return [plain(item) for item in value] or None
            return str(value.resolve()) if isinstance(value, Path) else getattr(value, "name", value)

        return {
            option.name: plain(getattr(self, option.name)) for option in fields(TrainOptions) if option.name != "code"
        }

    @staticmethod
    def options_in(saved: dict[str, Any]) -> dict[str, Any]:
        """Those of a saved config that bear on its method."""
        own = _METHODS.get(saved["method"], ("", {} if saved["method"] == "auto" else DEFAULTS))[1]
        return {name: value for name, value in saved.items() if name not in METHOD_OPTIONS or name in own}

    def _defaults(self) -> dict[str, Any]:
        if self.method in _METHODS:
            return _METHODS[self.method][1]
        is_own = any(getattr(target, "name", None) == self.method for _, target in self.library)
        known = ", ".join(["auto", *_METHODS])
        require(
            is_own or self.method == "auto", f"method must be one of {known} or a part in --code, not {self.method!r}"
        )
        return DEFAULTS if is_own else {}

    def _looked_up(self, option: str, value: Any, choices: tuple[str, ...]) -> Any:
        if value is None or (isinstance(value, str) and value in choices):
            return value
        known, built_in = dict(self.library), f"one of {', '.join(choices)} or " * bool(choices)
        require(
            not isinstance(value, str) or value in known, f"{option} must be {built_in}a name in --code, not {value!r}"
        )
        return OwnCode(known[value] if isinstance(value, str) else value)


def _listed(value: Any) -> list[Any]:
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]


def _name(part: Any) -> str:
    return part if isinstance(part, str) else getattr(part, "name", repr(part))

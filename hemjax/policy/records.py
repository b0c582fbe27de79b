"""A dataclass as JSON and arrays. Code stands by its name, so reading a record runs none."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any, get_args, get_type_hints

import numpy as np

from hemjax.data.errors import require
from hemjax.data.own_code import Library, OwnCode

HOW_TO_PASS = "Name the file with your own code in --code, or pass the code to hemjax.load in `parts`"


def encode(record: Any) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    arrays: dict[str, np.ndarray] = {}

    def plain(value: Any, path: str) -> Any:
        if value is None or isinstance(value, str | int | float):
            return value
        if callable(value):
            own = value if isinstance(value, OwnCode) else OwnCode(value)
            return {"own": own.name, "digest": own.digest}
        if is_dataclass(value):
            value = {item.name: getattr(value, item.name) for item in fields(value)}
        if isinstance(value, Mapping):
            return {name: plain(item, f"{path}/{name}") for name, item in value.items()}
        if isinstance(value, list | tuple):
            return [plain(item, f"{path}/{index}") for index, item in enumerate(value)]
        arrays[path[1:]] = np.asarray(value)
        return {"tensor": path[1:]}

    return plain(record, ""), arrays


def decode(shape: Any, record: dict[str, Any], arrays: dict[str, np.ndarray], library: Library) -> Any:
    used: Counter[str] = Counter()

    def revive(value: Any, kind: Any = None) -> Any:
        inner = next((one for one in (kind, *get_args(kind)) if is_dataclass(one)), None)
        if isinstance(value, list):
            return tuple(revive(item, inner) for item in value)
        if not isinstance(value, dict):
            return value
        if isinstance(value.get("tensor"), str):
            return arrays[value["tensor"]]
        if isinstance(value.get("own"), str):
            return find_code(value["own"], value.get("digest"))
        hints = get_type_hints(inner) if inner else {}
        revived = {name: revive(item, hints.get(name)) for name, item in value.items()}
        return inner(**revived) if inner else revived  # type: ignore[operator]

    def find_code(name: str, digest: str | None) -> Any:
        """Among namesakes, such as lambdas, the unchanged one; failing that, they count in the order given."""
        namesakes = list({id(target): target for other, target in library if other == name}.values())
        used[name] += 1
        same = [target for target in namesakes if OwnCode(target).digest == digest] or namesakes[used[name] - 1 :]
        require(same, f"the policy was trained with {name}. {HOW_TO_PASS}")
        return same[0]

    return revive(record, shape)

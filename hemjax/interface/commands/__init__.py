"""The commands and their options. Each imports what it needs when it runs, so that start-up stays short."""

from typing import Any


def options_without(command: Any, *names: str) -> dict[str, Any]:
    return {name: value for name, value in vars(command).items() if name not in names}

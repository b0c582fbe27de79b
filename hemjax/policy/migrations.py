"""Reading what formats 1 to 3 stored. They had no parts: a policy was settings by kind, one network and a memory."""

import hashlib
import json
from dataclasses import asdict
from typing import Any

import numpy as np

from hemjax.data.storage import unflatten
from hemjax.policy.policy import Policy

Tensors = dict[str, np.ndarray]
_NET = ("envelope", "patience", "deadline")
_MEMORY = ("solutions", "pseudocosts")


def upgrade_policy(tensors: Tensors, record: dict[str, Any]) -> tuple[Tensors, dict[str, Any]]:
    if "parts" in record:
        return tensors, record
    parts: dict[str, Any] = {}
    upgraded: Tensors = {}

    def add_network(name: str, architecture: dict[str, Any], left_out: tuple[str, ...] = ()) -> None:
        weights = {key: one for key, one in tensors.items() if not key.startswith(("memory/", *left_out))}
        params = unflatten({key: {"tensor": f"params/{key}"} for key in weights})  # type: ignore[misc]
        parts[name] = {"architecture": architecture, "params": params}
        upgraded.update({f"{name}/params/{key}": array for key, array in weights.items()})

    old_kinds = record["kinds"]
    if any(kind["settings"] for kind in old_kinds):
        parts["settings"] = {
            "by_kind": [kind["settings"] for kind in old_kinds],
            "expiry": old_kinds[0].get("expiry", {}),
        }
    if memory := record.get("memory"):
        use = {name: memory[name] for name in ("starts", "share", "pseudocosts")}
        parts["memory"] = {"names": memory["names"], "use": use, **{name: {"tensor": name} for name in _MEMORY}}
        upgraded |= {f"memory/{name}": tensors[f"memory/{name}"] for name in _MEMORY}
    if record.get("architecture"):
        add_network("cuts", record["architecture"])
    if (graph := record.get("formulation")) and graph["start"]:
        add_network("start", graph | {"order": "none"}, ("scores/", "columns/", "rows/"))
    if graph and graph["order"] != "none":
        add_network("order", graph)
    timed_out = record["training"].get("measure") == "integral"
    nets = [{name: kind[name] for name in _NET} for kind in old_kinds]
    return upgraded, record | {"parts": parts, "kinds": [net | {"tuned_on_time_outs": timed_out} for net in nets]}


def former_fingerprint(policy: Policy) -> str:
    """The fingerprint by which those formats stored this policy's results."""
    parts = policy.parts
    kinds: list[dict[str, Any]] = []
    for index, kind in enumerate(policy.kinds if parts else Policy().kinds):
        net = {name: value for name, value in asdict(kind).items() if name in _NET}
        settings = parts.get("settings")
        expiry = {"expiry": settings.expiry} if settings and settings.expiry else {}
        kinds.append(net | expiry | {"settings": policy.settings_for(index)})
    hashed = hashlib.sha256(json.dumps(kinds, sort_keys=True).encode())
    if network := parts.get("cuts") or parts.get("order") or parts.get("start"):
        record, arrays = network.to_record()
        hashed.update(json.dumps(record["architecture"]).encode())
        for _, array in sorted(arrays.items()):
            hashed.update(array.tobytes())
        if "start" not in parts and (record["architecture"] or {}).get("start"):
            return ""
    if memory := parts.get("memory"):
        hashed.update(json.dumps([memory.names, list(asdict(memory.use).values())]).encode())
        hashed.update(memory.solutions.tobytes() + memory.pseudocosts.tobytes())
    return hashed.hexdigest()[:16] if parts.keys() <= {"settings", "memory", "cuts", "order", "start"} else ""

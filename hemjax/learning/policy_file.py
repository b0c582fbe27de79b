"""Policy files: safetensors, with everything but the weights as JSON metadata. Loading one runs no code."""

import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from hemjax.data.architecture import Architecture
from hemjax.data.cuts import FEATURE_VERSION
from hemjax.data.errors import InputError, require
from hemjax.data.likeness import SLACK, Envelope
from hemjax.learning.policy import STOCK, Kind, Network, Policy
from hemjax.learning.storage import flatten, read_tensors, unflatten, write_tensors
from hemjax.solvers.parameters import is_allowed
from hemjax.solvers.scip import scip_version

POLICY_FILE = "policy.safetensors"
SHIPPED = Path(__file__).parent.parent / "policies"
PolicySource = Policy | str | os.PathLike | None


def save(policy: Policy, path: str | os.PathLike) -> None:
    """Write a policy file."""
    require(policy.rule is None, "a policy with a hand-written rule cannot be saved, as a policy file holds no code")
    network = policy.network
    record = {
        "solver": "scip",
        "solver_version": scip_version(),
        "feature_version": FEATURE_VERSION,
        "kinds": [asdict(kind) for kind in policy.kinds],
        "architecture": asdict(network.architecture) if network else None,
        "training": policy.training,
    }
    write_tensors(Path(path), "policy", flatten(network.params) if network else {}, record)


def load(source: PolicySource) -> Policy:
    """The policy in a run folder or a policy file, or the shipped one of that name. None is stock SCIP."""
    if source is None or isinstance(source, Policy):
        return source or STOCK
    path = _locate(Path(source))
    weights, record = read_tensors(path, "policy")
    try:
        return _as_policy(weights, record)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{path}: the policy is damaged ({error!r})") from None


def _locate(source: Path) -> Path:
    shipped = {path.stem: path for path in sorted(SHIPPED.glob("*.safetensors"))}
    # A folder of instances is often named after its family, and must not hide the shipped policy.
    for path in (source / POLICY_FILE, source, shipped.get(str(source))):
        if path is not None and path.is_file():
            return path
    require(not source.is_dir(), f"{source}: the folder holds no {POLICY_FILE}")
    raise InputError(f"{source}: no such run folder, policy file or shipped policy ({', '.join(shipped)})")


def _as_policy(weights: dict[str, np.ndarray], record: dict[str, Any]) -> Policy:
    require(record["solver"] == "scip", f"the policy is for {record['solver']}, not for SCIP")
    require(record["feature_version"] <= FEATURE_VERSION, "the policy needs newer features; upgrade hemjax")
    require(record["kinds"], "the policy is damaged: it covers no kind of instance")
    network = None
    if record["architecture"] is not None:
        require(all(np.isfinite(array).all() for array in weights.values()), "the policy's weights are not finite")
        network = Network(Architecture(**record["architecture"]), unflatten(weights))
    return Policy(tuple(map(_as_kind, record["kinds"])), network, training=dict(record["training"]))


def _as_kind(record: dict[str, Any]) -> Kind:
    for name in record["settings"]:
        require(is_allowed(name), f"a policy may not set {name}")
    envelope = None
    if record["envelope"] is not None:
        sides = [record["envelope"]["low"], record["envelope"]["high"]]
        envelope = Envelope(*np.array(sides, dtype=float).reshape(2, len(SLACK)).tolist())
    seconds = [None if record[name] is None else float(record[name]) for name in ("patience", "deadline")]
    return Kind(dict(record["settings"]), envelope, *seconds)

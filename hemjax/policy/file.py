"""Policy files: safetensors, with everything but the weights as JSON metadata. Loading one runs no code."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hemjax.data.architecture import Architecture, GraphArchitecture, as_record, from_record
from hemjax.data.errors import InputError, require
from hemjax.data.likeness import SLACK, Envelope
from hemjax.data.storage import flatten, read_tensors, unflatten, write_tensors
from hemjax.parts.cuts.rounds import FEATURE_VERSION
from hemjax.parts.memory.part import Memory, Use
from hemjax.policy.policy import STOCK, Kind, Network, Policy
from hemjax.solvers.lp_options import may_set
from hemjax.solvers.solver import Backend, solver_version

POLICY_FILE = "policy.safetensors"
SHIPPED = Path(__file__).parent.parent / "policies"
PolicySource = Policy | str | os.PathLike | None


def save(policy: Policy, path: str | os.PathLike) -> None:
    """Write a policy file."""
    plain = policy.rule is None and policy.arranger is None
    require(plain, "a policy with a hand-written rule cannot be saved, as a policy file holds no code")
    network, backend = policy.network or policy.formulation, policy.backend or "scip"
    record = {
        "solver": backend,
        "solver_version": solver_version(backend),
        "feature_version": FEATURE_VERSION,
        "kinds": [kind.as_record() for kind in policy.kinds],
        "architecture": policy.network and as_record(policy.network.architecture),
        "formulation": policy.formulation and as_record(policy.formulation.architecture),
        "training": policy.training,
    }
    tensors = flatten(network.params) if network else {}
    if memory := policy.memory:
        record["memory"] = {"names": memory.names, **memory.use._asdict()}
        tensors |= {"memory/solutions": memory.solutions, "memory/pseudocosts": memory.pseudocosts}
    write_tensors(Path(path), "policy", tensors, record)


def load(source: PolicySource, *, parts: Sequence[Callable] = ()) -> Policy:
    """The policy in a run folder or a policy file, or the shipped one of that name. None is the stock solver.

    `parts` are the features and the encoder of your own that it was trained with.
    """
    if source is None or isinstance(source, Policy):
        return source or STOCK
    path = _locate(Path(source))
    weights, record = read_tensors(path, "policy")
    try:
        return _as_policy(weights, record, parts)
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


def _as_policy(weights: dict[str, np.ndarray], record: dict[str, Any], parts: Sequence[Callable]) -> Policy:
    backend = Policy(solver=record["solver"]).backend or "scip"
    require(record["feature_version"] <= FEATURE_VERSION, "the policy needs newer features; upgrade hemjax")
    require(record["kinds"], "the policy is damaged: it covers no kind of instance")
    memory = None
    if stored := record.get("memory"):
        arrays = [weights.pop(f"memory/{name}") for name in ("solutions", "pseudocosts")]
        use = Use(bool(stored["starts"]), float(stored["share"]), bool(stored["pseudocosts"]))
        memory = Memory(tuple(map(str, stored["names"])), arrays[0], arrays[1], use)
    require(all(np.isfinite(array).all() for array in weights.values()), "the policy's weights are not finite")
    networks: dict[str, Any] = {}
    for name, key, shape in (
        ("network", "architecture", Architecture),
        ("formulation", "formulation", GraphArchitecture),
    ):
        if record.get(key) is not None:
            require(weights, "the policy is damaged: its network has no weights")
            networks[name] = Network(from_record(shape, record[key], parts), unflatten(weights))
    kinds = tuple(_as_kind(kind, backend) for kind in record["kinds"])
    return Policy(kinds, training=dict(record["training"]), solver=backend, memory=memory, **networks)


def _as_kind(record: dict[str, Any], backend: Backend) -> Kind:
    for name, value in record["settings"].items():
        require(may_set(backend, name, value), f"a policy may not set {name} to {value}")
    envelope = None
    if record["envelope"] is not None:
        sides = [record["envelope"]["low"], record["envelope"]["high"]]
        envelope = Envelope(*np.array(sides, dtype=float).reshape(2, len(SLACK)).tolist())
    seconds = [None if record[name] is None else float(record[name]) for name in ("patience", "deadline")]
    expiry = {name: float(after) for name, after in record.get("expiry", {}).items()}
    return Kind(dict(record["settings"]), envelope, seconds[0], seconds[1], expiry)

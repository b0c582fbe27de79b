"""Policy files: safetensors, with everything but the arrays as JSON metadata. Loading one runs no code from it."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hemjax.data.errors import InputError, naming, require
from hemjax.data.likeness import SLACK
from hemjax.data.own_code import Library, library_of
from hemjax.data.storage import read_tensors, write_tensors
from hemjax.policy import records
from hemjax.policy.migrations import upgrade_policy
from hemjax.policy.part import part_type
from hemjax.policy.policy import STOCK, Policy
from hemjax.policy.safety_net import Kind
from hemjax.solvers.solver import solver_of

POLICY_FILE = "policy.safetensors"
INITIAL_FILE = "initial.safetensors"  # a named method's policy before any reward
SHIPPED = Path(__file__).parent.parent / "policies"
FEATURE_VERSION = 2
_FOR_SCIP = "for scip"
PolicySource = Policy | str | os.PathLike | None


def save(policy: Policy, path: str | os.PathLike) -> None:
    """Write a policy file. Code of your own is stored by name, and `load` has to be given it again."""
    require(isinstance(policy, Policy), f"save takes a hemjax.Policy, not a {type(policy).__name__}")
    write_tensors(Path(path), "policy", *_as_record(policy))


def _as_record(policy: Policy) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    tensors: dict[str, np.ndarray] = {}
    parts, others, backend = {}, {}, policy.backend or "scip"
    for name, part in policy.parts.items():
        parts[name], arrays = part.to_record()
        tensors |= {f"{name}/{key}": array for key, array in arrays.items()}
    members = {f"member {number}": member for number, member in enumerate(policy.members, 2)}
    for name, other in (members | ({_FOR_SCIP: policy.for_scip} if policy.for_scip else {})).items():
        arrays, others[name] = _as_record(other)
        tensors |= {f"{name}/{key}": array for key, array in arrays.items()}
    return tensors, {
        "solver": backend,
        "solver_version": solver_of(backend).version(),
        "feature_version": FEATURE_VERSION,
        "kinds": [records.encode(kind)[0] for kind in policy.kinds],
        "parts": parts,
        "others": others,
        "training": policy.training,
    }


def load(source: PolicySource, *, parts: Sequence[Any] = ()) -> Policy:
    """The policy in a run folder or a policy file, or the shipped one of that name. None is the stock solver.

    `parts` is the code of your own that it was trained with: classes, functions, or the Python files that hold them.
    """
    if source is None or isinstance(source, Policy):
        return source or STOCK
    kinds = "a hemjax.Policy, a run folder, a policy file or a shipped name"
    require(isinstance(source, str | os.PathLike), f"a policy is {kinds}, not a {type(source).__name__}")
    path, library = _locate(Path(source)), library_of(parts)
    tensors, record = read_tensors(path, "policy")
    with naming(path):
        try:
            return _as_policy(*upgrade_policy(tensors, record), library)
        except InputError:
            raise
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise InputError(f"the policy is damaged ({error!r})") from None


def _locate(source: Path) -> Path:
    shipped = {path.stem: path for path in sorted(SHIPPED.glob("*.safetensors"))}
    # A folder of instances is often named after its family, and must not hide the shipped policy.
    for path in (source / POLICY_FILE, source, shipped.get(str(source))):
        if path is not None and path.is_file():
            return path
    require(not source.is_dir(), f"{source}: the folder holds no {POLICY_FILE}")
    raise InputError(f"{source}: no such run folder, policy file or shipped policy ({', '.join(shipped)})")


def _as_policy(tensors: dict[str, np.ndarray], record: dict[str, Any], library: Library) -> Policy:
    backend = Policy(solver=record["solver"]).backend or "scip"
    require(record["feature_version"] <= FEATURE_VERSION, "the policy needs newer features; upgrade hemjax")
    parts = []
    for name, stored in record["parts"].items():
        arrays = _under(name, tensors)
        weights = [array for key, array in arrays.items() if key.startswith("params/")]
        require(all(np.isfinite(array).all() for array in weights), "the policy's weights are not finite")
        parts.append(part_type(name, library).from_record(stored, arrays, library))
        parts[-1].check_stored(backend)
    kinds = [records.decode(Kind, kind, {}, []) for kind in record["kinds"]]
    require(kinds and all(map(_is_sound, kinds)), "the policy is damaged: it does not say which instances it is for")
    others = {name: _as_policy(_under(name, tensors), one, library) for name, one in record.get("others", {}).items()}
    for_scip, training = others.pop(_FOR_SCIP, None), dict(record["training"])
    require(for_scip is None or for_scip.backend == "scip", "the policy is damaged: its part for SCIP is not")
    return Policy(parts, solver=backend, kinds=kinds, training=training, for_scip=for_scip, members=others.values())


def _under(name: str, tensors: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {key.removeprefix(f"{name}/"): one for key, one in tensors.items() if key.startswith(f"{name}/")}


def _is_sound(kind: Kind) -> bool:
    sides = np.array([kind.envelope.low, kind.envelope.high], float) if kind.envelope else np.zeros((2, len(SLACK)))
    return sides.shape == (2, len(SLACK)) and all(one is None or one >= 0 for one in (kind.patience, kind.deadline))

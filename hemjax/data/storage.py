"""Files that survive a kill or a full disk."""

import json
import os
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from hemjax.data.errors import InputError, require

FORMAT_VERSION = 4


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Write to the path that this yields. Then either all of that is in `path`, or what was there before.

    A file that is replaced keeps its permissions, and a link keeps pointing at it.
    """
    target = path.resolve()
    try:
        with TemporaryDirectory(prefix=".", dir=target.parent) as private:
            yield (draft := Path(private, path.name))
            with draft.open("rb") as stream:
                os.fsync(stream.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None


def write_atomically(path: Path, content: bytes | str) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content.encode(errors="surrogateescape") if isinstance(content, str) else content)


def require_target(target: Path, source: Path) -> None:
    """Refuse a place that cannot be written, or that is the input under any name."""
    require(not (target.exists() and source.exists() and target.samefile(source)), f"{target}: this is the input file")
    require(not target.is_dir(), f"{target}: this is a folder; name a file")
    require(target.is_file() or not target.exists(), f"{target}: this is a device or a pipe; name a file")
    require(target.parent.is_dir(), f"{target}: no such folder as {target.parent}")


def write_json(path: Path, record: dict[str, Any]) -> None:
    write_atomically(path, json.dumps({"format_version": FORMAT_VERSION, **record}, indent=2) + "\n")


def read_json(path: Path) -> dict[str, Any]:
    try:
        record = json.loads(path.read_bytes())
        _require_known_format(path, record.pop("format_version"))
    except json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError, AttributeError:
        raise InputError(f"{path}: the file is damaged, or not hemjax's") from None
    return record


def append_line(path: Path, record: dict[str, Any]) -> None:
    """Add a JSON line, first dropping a line that a kill cut short."""
    with path.open("a+b") as stream:
        stream.seek(max(stream.tell() - 1, 0))
        if stream.read(1) not in (b"", b"\n"):
            stream.truncate(path.read_bytes().rfind(b"\n") + 1)
        stream.write(json.dumps(record).encode() + b"\n")


def read_lines(path: Path) -> Iterator[dict[str, Any]]:
    """The complete JSON lines of a file, which need not exist."""
    lines = path.read_bytes().split(b"\n")[:-1] if path.exists() else []
    for number, line in enumerate(lines, 1):
        try:
            yield json.loads(line)
        except ValueError:
            raise InputError(f"{path}: line {number} is damaged") from None


def write_tensors(path: Path, kind: str, arrays: dict[str, np.ndarray], record: dict[str, Any]) -> None:
    metadata = {"kind": kind, "format_version": str(FORMAT_VERSION), "record": json.dumps(record)}
    contiguous = {name: np.array(array, order="C") for name, array in arrays.items()}
    metadata["checksum"] = _checksum(contiguous)
    write_atomically(path, safetensors.numpy.save(contiguous, metadata))


def read_tensors(path: Path, kind: str) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    try:
        with safetensors.safe_open(path, framework="numpy") as stored:
            metadata = stored.metadata() or {}
            require(metadata.get("kind") == kind, f"{path}: not a hemjax {kind}")
            _require_known_format(path, json.loads(metadata["format_version"]))
            arrays = stored.get_tensors()
            whole = metadata["format_version"] == "1" or metadata["checksum"] == _checksum(arrays)
            require(whole, f"{path}: the file is damaged: its weights do not match their checksum")
            return arrays, json.loads(metadata["record"])
    except (safetensors.SafetensorError, json.JSONDecodeError, KeyError, TypeError) as error:
        raise InputError(f"{path}: the file is damaged, or not a hemjax {kind} ({error})") from None


def flatten(tree: dict[str, Any], prefix: str = "") -> dict[str, np.ndarray]:
    """Nested dictionaries as one, with slashes in the names."""
    flat: dict[str, np.ndarray] = {}
    for name, branch in tree.items():
        flat.update(flatten(branch, f"{prefix}{name}/") if isinstance(branch, dict) else {prefix + name: branch})
    return flat


def unflatten(flat: dict[str, np.ndarray]) -> dict[str, Any]:
    tree: dict[str, Any] = {}
    for path, array in flat.items():
        *parents, name = path.split("/")
        branch = tree
        for parent in parents:
            branch = branch.setdefault(parent, {})
        branch[name] = array
    return tree


def _checksum(arrays: dict[str, np.ndarray]) -> str:
    total = 0
    for name, array in sorted(arrays.items()):
        total = zlib.crc32(array.tobytes(), zlib.crc32(f"{name} {array.dtype} {array.shape}".encode(), total))
    return f"{total:08x}"


def _require_known_format(path: Path, version: int) -> None:
    require(version <= FORMAT_VERSION, f"{path}: format {version} is newer than this hemjax reads; upgrade hemjax")

"""One writer to a folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from hemjax.data.errors import InputError, require


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    require(folder.is_dir() or not folder.exists(), f"{folder}: this is a file, not a folder")
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(f"{folder}: another run is writing to this folder") from None
    try:
        yield
    finally:
        lock.release()

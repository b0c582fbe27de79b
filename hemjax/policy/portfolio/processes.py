"""Forked processes. They start within milliseconds and have the model already, and can be killed at any moment."""

import os
import signal
import threading
import time
import warnings
from collections.abc import Callable
from multiprocessing import Pipe
from typing import Any, NoReturn

CAN_FORK = hasattr(os, "fork")


class Fork:
    """A copy of this process, which must not use JAX. `outcome` is ready when `connection` is.

    The copy calls `work`. With none, both processes go on from here, and the copy has to call `end`.
    """

    def __init__(self, work: Callable[[], Any] | None = None) -> None:
        (self.connection, self._sender), parent = Pipe(duplex=False), os.getpid()
        with warnings.catch_warnings(action="ignore"):  # They are about other threads, which the copy does not need.
            self._pid = os.fork()
        self.is_child = not self._pid
        if not self.is_child:
            self._sender.close()
            return
        end_with(parent)
        if work is not None:
            try:
                self.end(work())
            except BaseException as error:
                self.end(error)

    def end(self, outcome: Any) -> NoReturn:
        try:
            self._sender.send(outcome)
        finally:
            os._exit(0)

    def outcome(self) -> Any:
        """What the copy ended with, which may be an exception. None if it died."""
        try:
            return self.connection.recv()
        except EOFError, OSError:
            return None

    def close(self) -> None:
        os.kill(self._pid, signal.SIGKILL)
        os.waitpid(self._pid, 0)
        self.connection.close()


def end_with(parent: int) -> None:
    """Make this process end when its parent does. One that is killed outright cannot stop its children."""

    def follow() -> None:
        while os.getppid() == parent:
            time.sleep(0.25)
        os._exit(1)

    threading.Thread(target=follow, daemon=True).start()

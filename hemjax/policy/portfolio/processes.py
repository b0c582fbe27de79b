"""Forked processes. They start within milliseconds and have the model already, and can be killed at any moment."""

import os
import signal
import threading
import time
import warnings
from collections.abc import Callable
from multiprocessing import Pipe
from typing import Any


class Fork:
    """Calls `work` in a new process, which must not use JAX. `outcome` is ready when `connection` is."""

    def __init__(self, work: Callable[[], Any]) -> None:
        (self.connection, sender), parent = Pipe(duplex=False), os.getpid()
        with warnings.catch_warnings(action="ignore"):  # They are about other threads, which `work` does not need.
            self._pid = os.fork()
        if self._pid:
            sender.close()
            return
        try:
            end_with(parent)
            sender.send(work())
        except Exception as error:
            sender.send(error)
        finally:
            os._exit(0)

    def outcome(self) -> Any:
        """What `work` returned or raised. None if the process died."""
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

"""Ending promptly on Ctrl-C. Python sees the signal only when a solver or a compiler hands control back."""

import os
import signal
import socket
import threading
import time

STATUS = 130
_GRACE_SECONDS = 1.2


def end_at_once() -> None:
    """For a command with no workers and no state to keep."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def end_after_grace() -> None:
    """Leave time to stop the workers, then end regardless. Every file is written atomically, and workers follow."""
    listener, bell = socket.socketpair()
    bell.setblocking(False)
    signal.set_wakeup_fd(bell.detach())

    def watch() -> None:
        while listener.recv(1)[0] != signal.SIGINT:
            pass
        time.sleep(_GRACE_SECONDS)
        os._exit(STATUS)

    threading.Thread(target=watch, daemon=True).start()

"""Showing the package's progress messages, and on a terminal a bar below them."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.table import Table


@contextmanager
def messages_shown(quiet: bool = False) -> Iterator[None]:
    """Send progress to standard error, unless the program has set up logging of its own. Warnings always show."""
    logger = logging.getLogger("hemjax")
    if quiet or logger.hasHandlers():
        yield
        return
    handler, level = _BarHandler() if sys.stderr.isatty() else logging.StreamHandler(sys.stderr), logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
        handler.close()


def complain(cause: object) -> int:
    """Print one line about unusable input, and return the exit status for it."""
    print("hemjax:", " ".join(str(cause).splitlines()), file=sys.stderr)
    return 2


class _BarHandler(logging.Handler):
    """The bar starts with the first record that has `seconds`: those spent, and those left. It runs on by itself."""

    def __init__(self) -> None:
        from rich.console import Console
        from rich.live import Live

        super().__init__()
        console = Console(stderr=True, markup=False, emoji=False, highlight=False)  # A file's name stays text.
        self._start = self._end = time.monotonic()
        self._live = Live(
            console=console,
            get_renderable=self._bar,
            refresh_per_second=1,
            transient=True,
            redirect_stdout=sys.stdout.isatty(),  # Output that goes to a file stays there.
        )

    def emit(self, record: logging.LogRecord) -> None:
        if seconds := getattr(record, "seconds", None):
            self._start, self._end = time.monotonic() - seconds[0], time.monotonic() + seconds[1]
            self._live.start()
        self._live.console.print(self.format(record), soft_wrap=True)

    def close(self) -> None:
        self._live.stop()
        super().close()

    def _bar(self) -> Table:
        from rich.progress_bar import ProgressBar
        from rich.table import Table

        spent, total = time.monotonic() - self._start, self._end - self._start
        minutes, seconds = divmod(int(max(total - spent, 0)), 60)
        line = Table.grid(padding=(0, 1))
        line.add_row(ProgressBar(total, spent, width=40), f"{minutes}:{seconds:02} left")
        return line

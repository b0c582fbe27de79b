"""Showing the package's progress messages."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def messages_shown(quiet: bool = False) -> Iterator[None]:
    """Send progress to standard error, unless the program has set up logging of its own. Warnings always show."""
    logger = logging.getLogger("hemjax")
    if quiet or logger.hasHandlers():
        yield
        return
    handler, level = logging.StreamHandler(sys.stderr), logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


def complain(cause: object) -> int:
    """Print one line about unusable input, and return the exit status for it."""
    print("hemjax:", " ".join(str(cause).splitlines()), file=sys.stderr)
    return 2

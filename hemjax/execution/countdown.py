"""A line of progress that starts with the time left."""

import logging

log = logging.getLogger(__name__)


def show_progress(message: str, spent: float, left: float) -> None:
    """On a terminal, the record's `seconds` also move the bar."""
    log.info("[%d:%02d left] %s", *divmod(int(left), 60), message, extra={"seconds": (spent, left)})

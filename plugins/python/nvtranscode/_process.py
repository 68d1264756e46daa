"""What concerns the whole process: the log, and forking."""

from __future__ import annotations

import logging
import os

from . import _native
from ._errors import from_status

_LEVELS = (logging.WARNING, logging.WARNING, logging.INFO)  # by nvt_log_level
_logger = logging.getLogger("nvtranscode")
_first_user: int | None = None  # the id of the process that first used the library


def is_forked() -> bool:
    """Whether the library's threads and CUDA's state were left behind in a parent."""
    return _first_user not in (None, os.getpid())


def enter() -> None:
    """Comes before each use of the library."""
    global _first_user
    if is_forked():
        raise from_status(
            "state",
            "this process was forked from one that had used nvtranscode, and CUDA does not survive that; start it with "
            "multiprocessing.get_context('spawn'), or use threads",
        )
    _first_user = os.getpid()


def pass_on_log() -> None:
    """Hands what the library has said to the logger."""
    for level, line in _native.take_log():
        _logger.log(_LEVELS[level], "%s", line.decode(errors="replace"))

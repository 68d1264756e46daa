"""The exceptions, and the library's statuses as exceptions."""

from __future__ import annotations

from typing import Any


class Error(Exception):
    """Any failure of nvtranscode. The message has the cause and the remedy.

    Attributes:
        status: A stable name, such as ``"session-limit"`` or ``"output"``.
        report: What ``transcode`` would have returned, if the job got that far.
    """

    status = "invalid"
    report: dict[str, Any] | None = None


class InvalidError(Error, ValueError):
    """A wrong option, shape or value."""


class WrongTypeError(Error, TypeError):
    """An object that is no array, or whose elements are no samples."""


class DamagedError(Error):
    """The output was written, but part of the input is missing from it. Keep the original."""


def from_status(status: str, message: str) -> Error:
    """The exception for one of the library's statuses."""
    error = {"invalid": InvalidError, "damaged": DamagedError}.get(status, Error)(message)
    error.status = status
    return error

"""A job of the library, with its options, reports and file object."""

from __future__ import annotations

import atexit
import collections
import contextlib
import difflib
import errno
import io
import json
import os
import threading
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from . import _native, _process
from ._errors import DamagedError, Error, InvalidError, WrongTypeError, from_status

CALLER = "caller:"
Report = dict[str, Any]
Progress = Callable[[Report], object]

_TAKES_LIST = _native.options()
# The collector may run inside a job's own hook, where closing that job would wait for ever.
_open_jobs: set[Job] = set()


def _text(name: str, value: Any) -> bytes:
    if isinstance(value, bool):
        value = "on" if value else "off"
    elif isinstance(value, (list, tuple)):
        is_size = name in ("size", "max-resolution", "input-size", "crop")
        return (b"x" if is_size else b",").join(_text(name, part) for part in value)
    elif isinstance(value, float):
        value = f"{value:.9f}".rstrip("0").rstrip(".")
    elif not isinstance(value, os.PathLike) and (hasattr(value, "read") or hasattr(value, "write")):
        raise WrongTypeError(f"{name} is a {type(value).__name__}; expected a name, not an open file")
    text = os.fsencode(value if isinstance(value, (bytes, os.PathLike)) else str(value))
    if b"\0" in text:
        raise InvalidError(f"{name} holds a NUL character")
    return text


def _settings(options: Mapping[str, Any]) -> Iterator[tuple[str, bytes, bool]]:
    for keyword, value in options.items():
        name = keyword.replace("_", "-")
        if name not in _TAKES_LIST:
            near = difflib.get_close_matches(name, _TAKES_LIST, 1)
            hint = f"did you mean {near[0].replace('-', '_')}?" if near else "nvtranscode --help all lists them"
            raise InvalidError(f"there is no option {keyword}; {hint}")
        if _TAKES_LIST[name] and isinstance(value, (list, tuple)):
            yield from ((name, _text(name, part), index > 0) for index, part in enumerate(value))
        elif value is not None:
            yield name, _text(name, value), False


class _Hooks:
    """What the library's threads call. An exception is kept for the caller's thread, and None tells the job of it."""

    def __init__(self, file: Any) -> None:
        self.file = file
        self.seeks = bool(getattr(file, "seekable", bool)()) and "a" not in str(getattr(file, "mode", ""))
        self.reads = self.seeks and bool(getattr(file, "readable", bool)())
        self.start = self.end = file.tell() if self.seeks else 0
        self.failure: BaseException | None = None
        self.latest: collections.deque[Report] = collections.deque(maxlen=1)
        self.finished: list[Report] = []

    def report(self, text: str, finished: int, total: float) -> None:
        report = json.loads(text)
        if finished:
            self.finished.append(report)
        self.latest.append({**report, "total": total or None, "finished": bool(finished)})

    def write(self, offset: int, data: bytes) -> bool | None:
        try:
            if self.seeks:
                self.file.seek(self.start + offset)
                self.end = max(self.end, self.start + offset + len(data))
            while data:
                written = self.file.write(data)  # an unbuffered file may take a part
                if written == 0 or (written is None and isinstance(self.file, io.RawIOBase)):
                    raise BlockingIOError(errno.EAGAIN, "it takes no more for now; give one that blocks")
                data = data[written:] if type(written) is int else b""
            if hasattr(self.file, "flush"):  # a pipe's reader may be waiting for it
                self.file.flush()
        except BaseException as error:
            self.failure = error
            return None
        return True

    def read(self, offset: int, size: int) -> bytes | None:
        try:
            self.file.seek(self.start + offset)
            return bytes(self.file.read(size))
        except BaseException as error:
            self.failure = error
            return None


class Job:
    """One thread at a time, but any may close it. Closing one that has not finished leaves no output file."""

    def __init__(self, options: Mapping[str, Any], progress: Progress | None, file: Any = None) -> None:
        _process.enter()
        if progress is not None and not callable(progress):
            raise WrongTypeError(f"progress is {progress!r}; expected a function that takes a report")
        self._hooks = _Hooks(file)
        self._progress = progress
        # Like the command, and unlike a server, a script would rather wait for a session than fail.
        self._handle = _native.job_create(list(_settings({"when_full": "wait", **options})))
        self._lock = threading.RLock()  # a signal's handler may close it
        self._closed = False
        self.ended = False  # it takes no more, as after its duration
        _open_jobs.add(self)

    @property
    def reports(self) -> list[Report]:
        """One for each input that is finished."""
        return self._hooks.finished

    def start(self, tracks: int = 0, sample_rate: int = 0, channels: int = 0) -> None:
        hooks = self._hooks
        ways = (hooks.file is not None, hooks.seeks, hooks.reads)
        self._call(_native.job_start, hooks, ways, tracks, sample_rate, channels)

    def _call(self, call: Callable[..., Any], *args: Any) -> Any:
        with self._lock:
            if self._closed:
                raise from_status("state", "the writer was closed meanwhile, or Python is ending")
            return call(self._handle, *args)

    def _repeat(self, call: Callable[..., str], *args: Any) -> None:
        answer = "again"
        while answer == "again":
            try:
                answer = self._call(call, *args)
                self.ended |= answer == "end"
            except Error as error:
                error.report = self.reports[-1] if self.reports else None
                if isinstance(error, DamagedError):
                    error.args = ("; ".join(each["message"] for each in self.reports if each["status"] == "damaged"),)
                if self._hooks.failure:
                    error.args = (f"cannot write to the file object: {self._hooks.failure}",)
                raise error from self._hooks.failure
            finally:
                _process.pass_on_log()
            if self._hooks.latest and self._progress:
                self._progress(self._hooks.latest.pop())

    def send_frame(self, frame: object, number: int) -> None:
        self._repeat(_native.job_send_frame, frame, number)

    def send_audio(self, floats: bytes, first: int) -> None:
        self._repeat(_native.job_send_audio, floats, first)

    def drain(self) -> None:
        self._call(_native.job_drain)

    def wait(self) -> None:
        self._repeat(_native.job_wait)
        if self._hooks.seeks:
            self._hooks.file.seek(self._hooks.end)

    def stop(self) -> None:
        """As the command does at Ctrl-C: what is done stays, as NAME.partial.EXT or a finished recording."""
        self._progress = None
        self._call(_native.job_cancel)
        with contextlib.suppress(Error):
            self.wait()

    def close(self) -> None:
        if not _process.is_forked():
            self._closed = True
            with self._lock:
                _native.job_close(self._handle)
            _process.pass_on_log()
        _open_jobs.discard(self)


@atexit.register
def _close_all() -> None:
    """Their threads must not call into an interpreter that is ending."""
    for job in list(_open_jobs):
        job.close()

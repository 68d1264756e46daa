"""Frames and sound into a video."""

from __future__ import annotations

import _thread
import contextlib
import io
import os
import re
import threading
import weakref
from fractions import Fraction
from types import TracebackType
from typing import IO, Any, Union

from . import _native, _process
from ._audio import Sound, read_sound
from ._errors import Error, InvalidError, WrongTypeError, from_status
from ._job import CALLER, Job, Progress, Report
from ._pictures import Picture, PictureReader

Output = Union[str, "os.PathLike[str]", IO[bytes]]

# A job must know its tracks before it starts, so this many frames wait for the first sound to show its channels.
_FRAMES_BEFORE_SOUND = 32
# Nor can it start without a picture, so this much sound may wait for the first.
_BYTES_BEFORE_FRAMES = 1 << 30
_CONTAINERS = ("mp4", "mkv", "mov", "webm", "ts", "flv", "h264", "hevc", "obu", "ivf")
_WRITTEN = ("output", "poster", "thumbnails")
_READ = ("watermark", "burn_subtitles", "add_audio", "add_subtitles", "tls_ca")

# An importer that has worked on a GPU keeps the kernels loaded in that context, so that the next video starts at once.
_warm: dict[int, object] = {}


def _rate(fps: Any) -> Fraction:
    try:
        rate = Fraction(str(fps))
    except (ValueError, ZeroDivisionError):
        rate = Fraction(0)
    if rate <= 0:
        raise InvalidError(f"fps is {fps!r}; expected frames a second, such as 24, 29.97 or '30000/1001'")
    television = Fraction(round(rate) * 1000, 1001)
    near = rate.denominator > 1 and abs(rate - television) < rate / 5000
    return television if near else rate.limit_denominator(100000)


def _sample_rate(rate: Any) -> int:
    with contextlib.suppress(TypeError, ValueError, OverflowError):
        if rate == int(rate) and 1000 <= rate <= 768000:
            return int(rate)
    raise InvalidError(f"sample_rate is {rate!r}; expected samples a second from 1000 to 768000, such as 48000")


def _size(size: Any) -> tuple[int, int] | None:
    if size is None:
        return None
    try:
        width, height = map(int, size.lower().split("x") if isinstance(size, str) else size)
    except (TypeError, ValueError):
        width = height = 0
    if width <= 0 or height <= 0:
        raise InvalidError(f"input_size is {size!r}; expected a width and a height, such as '1280x720'")
    return width, height


def _absolute(option: str, value: Any) -> Any:
    """A job opens its files long after the writer is made, when the program may be in another folder."""
    if isinstance(value, (list, tuple)):
        return [_absolute(option, each) for each in value]
    name = os.fsdecode(value) if isinstance(value, (str, bytes, os.PathLike)) else ""
    if name in ("", "-", CALLER) or re.match(r"/|[A-Za-z0-9+]+://", name):
        return value
    if option in _WRITTEN:  # the job would fill in a mark in the folder's own name
        return value if re.search(r"\{(rung|time)\}", os.getcwd()) else os.path.join(os.getcwd(), name)
    if option == "burn_subtitles" and not re.search(r"[./]", name):  # a track
        return value
    if os.path.exists(name):
        return os.path.join(os.getcwd(), name)
    language, _, path = name.partition("=")
    return f"{language}={os.path.join(os.getcwd(), path)}" if os.path.exists(path) else value


class Writer:
    """Encodes frames, and sound, as they come.

    Use it in a ``with`` block: the video gets its name when the block ends, and an exception leaves no file. One thread
    may write frames while another writes sound.

    Args:
        output: A path, a playlist (``.m3u8``, ``.mpd``), a URL, or a binary file object, which gets an MP4 unless
            ``format`` or its name says otherwise.
        fps: The rate of the frames given.
        sample_rate: That of the sound, for ``write_audio``.
        layout: ``"thwc"``, ``"tchw"`` or ``"cthw"``, for a shape that could be read two ways.
        channel_order: ``"bgr"`` for OpenCV.
        value_range: Black and white. By default, integers run from 0 to 255 and floats from 0 to 1.
        progress: Gets a dict like ``report`` a few times a second, during calls to this object.
        **options: The command's options, with ``_`` for ``-``, such as ``quality=22`` or ``overwrite=True``.

    Attributes:
        report: After ``close``, what the command's ``--json`` would say.
    """

    def __init__(
        self,
        output: Output,
        *,
        fps: float | Fraction | str = 30,
        sample_rate: int | None = None,
        layout: str | None = None,
        channel_order: str = "rgb",
        value_range: tuple[float, float] | None = None,
        progress: Progress | None = None,
        **options: Any,
    ) -> None:
        self.report: Report | None = None
        self._rate = _rate(options.pop("frame_rate", fps))
        self._sample_rate = 0 if sample_rate is None else _sample_rate(sample_rate)
        deep = str(options.get("bit_depth")) == "10"
        self._reader = PictureReader(layout, channel_order, value_range, _size(options.pop("input_size", None)), deep)

        file = output if hasattr(output, "write") and not isinstance(output, os.PathLike) else None
        if isinstance(file, io.TextIOBase) or (
            file is None and not isinstance(output, (str, bytes, os.PathLike, list, tuple))
        ):
            raise WrongTypeError(f"output is a {type(output).__name__}; expected a path, a URL or a binary file object")
        if file is not None and options.get("format") is None:
            extension = str(getattr(file, "name", "")).rpartition(".")[2].lower()
            options["format"] = extension if extension in _CONTAINERS else "mp4"
        options.update(input=CALLER, output=output if file is None else CALLER, frame_rate=self._rate)
        options.update({name: _absolute(name, options[name]) for name in _WRITTEN + _READ if name in options})
        self._job = Job(options, progress, file)
        # The collector can run on any thread and under any lock, so a dropped writer ends on a thread of its own.
        self._when_dropped = weakref.finalize(self, _thread.start_new_thread, self._job.close, ())
        self._when_dropped.atexit = False
        self._importer = _native.importer_create()
        self._lock = threading.RLock()
        self._open = True
        self._channels = 0  # of the audio track, once it is known
        self._unsent_frames: list[tuple[object, int]] = []  # each with its number
        self._unsent_sound: list[tuple[bytes, int]] = []  # each with its first sample's
        self._frames = 0  # taken so far
        self._samples = 0  # likewise

    def write(self, frames: Any) -> None:
        """Takes a frame, a batch, or a list or generator of either. They may be overwritten as soon as it returns."""
        self._check_open()
        for picture in self._reader.pictures(frames):
            self._write_picture(picture)
            if self._job.ended:
                return

    def write_audio(self, samples: Any) -> None:
        """Takes the next sound: floats or 16-bit integers, alone or with up to 8 channels on either axis."""
        self._check_open()
        sound = self._read_sound(samples)
        self._write_sound(sound, 0, sound.length)

    def close(self) -> None:
        """Finishes the video, and gives it its name. A file object stays open."""
        _process.enter()
        with self._lock:
            if not self._open:
                return
            try:
                if not self._frames:
                    raise InvalidError("there are no frames; expected at least one")
                self._send()
                self._job.drain()
                self._job.wait()
                self.report = self._job.reports[-1]
            finally:
                self.abort()

    def abort(self) -> None:
        """Ends at once, and leaves no file. After ``close`` it does nothing."""
        if _process.is_forked():
            return
        self._open = False
        self._job.close()  # which frees the lock of a thread that waits for the job
        with self._lock:
            self._unsent_frames, self._unsent_sound = [], []
            self._when_dropped.detach()
            self._importer = None

    def __enter__(self) -> Writer:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if kind is None:
            self.close()
        else:
            self.abort()

    def _check_open(self) -> None:
        _process.enter()
        if not self._open:
            raise from_status("state", "the writer is closed; make another")

    def _send(self) -> None:
        """After an exception it may be called again: the job passes over what it has had."""
        self._job.start(2 if self._channels else 1, self._sample_rate, self._channels)
        try:
            for frame, number in self._unsent_frames:
                self._job.send_frame(frame, number)
            for floats, first in self._unsent_sound:
                self._job.send_audio(floats, first)
        except Error:  # the job has failed, so they would only pile up in a program that goes on writing
            self._unsent_frames, self._unsent_sound = [], []
            raise
        self._unsent_frames, self._unsent_sound = [], []

    def _write_picture(self, picture: Picture) -> None:
        with self._lock:
            self._check_open()
            frame = _native.import_picture(self._importer, picture)
            self._frames += 1
            self._unsent_frames.append((frame, self._frames - 1))
            if picture.gpu >= 0 and picture.gpu not in _warm:
                importer = _native.importer_create()
                _native.import_picture(importer, picture._replace(width=1, height=1, black=0, white=1))
                _warm[picture.gpu] = importer
            if self._sample_rate and not self._channels:
                if self._frames < _FRAMES_BEFORE_SOUND:
                    return
                self._channels = 2
            self._send()

    def _read_sound(self, samples: Any) -> Sound:
        if not self._sample_rate:
            raise InvalidError("there is sound but no sample_rate; expected its samples a second, such as 48000")
        sound = read_sound(samples, self._channels)
        with self._lock:
            self._channels = self._channels or sound.channels
        if sound.channels not in (1, self._channels):
            raise InvalidError(
                f"the sound has {sound.channels} channels; expected {self._channels}, as the track has. Its first "
                f"sound sets that, unless {_FRAMES_BEFORE_SOUND} frames come before"
            )
        return sound

    def _write_sound(self, sound: Sound, first: int, end: int) -> None:
        step = max(self._sample_rate // 10, 1)
        for at in range(first, end, step):
            count = min(step, end - at)
            with self._lock:
                self._check_open()
                if not self._frames and 4 * self._channels * self._samples > _BYTES_BEFORE_FRAMES:
                    raise InvalidError("1 GiB of sound has come before any frame; write a frame first")
                floats = sound.interleave(at, count, self._channels)
                self._samples += count
                self._unsent_sound.append((floats, self._samples - count))
                if self._frames:
                    self._send()

    def _write_both(self, frames: Any, samples: Any) -> None:
        """In step, so that neither piles up."""
        sound = self._read_sound(samples)
        for picture in self._reader.pictures(frames):
            self._write_picture(picture)
            due = int(self._frames * self._sample_rate / self._rate)
            self._write_sound(sound, self._samples, min(due, sound.length))
            if self._job.ended:
                return
        if self._frames:
            self._write_sound(sound, self._samples, sound.length)


def write_video(output: Output | None, frames: Any, *, audio_samples: Any = None, **options: Any) -> bytes | None:
    """Encodes a whole clip.

    Args:
        output: As for ``Writer``; or None, to get an MP4's bytes back.
        frames: T×H×W×C or T×C×H×W, on a GPU or not; or a list or generator of frames or batches. Anything with DLPack,
            ``__array_interface__`` or a buffer will do.
        audio_samples: The sound, as for ``Writer.write_audio``. It needs ``sample_rate``.
        **options: As for ``Writer``: ``fps``, ``sample_rate``, ``quality`` and so on.
    """
    memory = io.BytesIO()
    if audio_samples is None:
        options.pop("sample_rate", None)
    with Writer(memory if output is None else output, **options) as video:
        if audio_samples is None:
            video.write(frames)
        else:
            video._write_both(frames, audio_samples)
    return memory.getvalue() if output is None else None

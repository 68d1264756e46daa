"""Video encoding on NVIDIA GPUs, or in software where there is none.

``write_video`` and ``Writer`` encode tensors and arrays, ``transcode`` converts files, and ``status`` tells what the
GPUs are doing. Notices go to the logger ``nvtranscode``.
"""

from __future__ import annotations

import json
import os
from typing import Any

from . import _native, _process
from ._errors import DamagedError, Error, InvalidError, WrongTypeError
from ._job import Job, Progress
from ._writer import Writer, write_video

__all__ = ["DamagedError", "Error", "InvalidError", "Writer", "WrongTypeError", "status", "transcode", "write_video"]
__version__: str = _native.version


def transcode(
    input: str | os.PathLike[str], output: Any, *, progress: Progress | None = None, **options: Any
) -> dict[str, Any]:
    """Does what the command does, and returns what its ``--json`` says.

    For a folder the dict is ``{"status": "ok", "files": [...]}``, with one such report for each. Ctrl-C leaves what is
    done as ``NAME.partial.EXT``.

    Args:
        input: A file, a folder or a URL.
        output: A name, or a list of them.
        progress: Gets a report a few times a second, with ``total`` (seconds, or None) and ``finished`` added.
        **options: The command's options, with ``_`` for ``-``, such as ``size="720p"``.

    Raises:
        DamagedError: The output was written, but part of the input was lost; the command's exit code 3.
        Error: There is no output; or for a folder, some files failed, and its ``report`` says which.
    """
    job = Job({"input": input, "output": output, **options}, progress)
    is_folder = bool(input) and os.path.isdir(input) and not options.get("images")  # join needs no input
    try:
        job.start()
        job.wait()
    except KeyboardInterrupt:
        job.stop()
        raise
    except Error as error:
        if is_folder:
            error.report = {"status": error.status, "files": job.reports}
        raise
    finally:
        job.close()
    return {"status": "ok", "files": job.reports} if is_folder else job.reports[-1]


def status() -> dict[str, Any]:
    """The GPUs, their sessions and the queue, as ``nvtranscode status --json`` gives them."""
    _process.enter()
    machine: dict[str, Any] = json.loads(_native.status())
    _process.pass_on_log()
    return machine

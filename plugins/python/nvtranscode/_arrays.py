"""Finds the memory, shape and type of any array, without importing the package that made it."""

from __future__ import annotations

import contextlib
import struct
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

from . import _native
from ._errors import WrongTypeError

# By NumPy's letter for the kind, "B" for bfloat16, and the bytes. The values are those of nvt_sample_type.
SAMPLE_TYPES = {"u1": 0, "u2": 1, "i2": 2, "i4": 3, "i8": 4, "f2": 5, "B2": 6, "f4": 7, "f8": 8}

_DLPACK_KINDS = {0: "i", 1: "u", 2: "f", 4: "B", 5: "c", 6: "b"}
_DLPACK_HOST = (1, 3)
_DLPACK_CUDA = (2, 13)
_LEGACY_DEFAULT_STREAM = 1
_PLAIN_MODES = ("RGB", "RGBA", "L", "F", "I", "I;16", "I;16L", "I;16B")  # of PIL, which would clip the deep ones
_BUFFER_KINDS = {**dict.fromkeys("BHILQc", "u"), **dict.fromkeys("bhilq", "i"), **dict.fromkeys("efd", "f")}
_FOREIGN_ORDER = ">" if sys.byteorder == "little" else "<"


class Array(NamedTuple):
    """Valid for as long as it is referred to."""

    owner: object
    address: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # in bytes
    kind: str  # a key of SAMPLE_TYPES
    gpu: int | None

    def squeezed(self, most: int) -> Array:
        """Without the leading axes of length 1 that it has beyond that many, such as a batch of one."""
        if len(self.shape) > most and self.shape[0] == 1:
            return self._replace(shape=self.shape[1:], strides=self.strides[1:]).squeezed(most)
        return self


def packed_strides(shape: Sequence[int], size: int) -> tuple[int, ...]:
    """Those of an array in C's order, whose elements take that many bytes."""
    strides = []
    for length in reversed(shape):
        strides.append(size)
        size *= length
    return tuple(reversed(strides))


def _from_interface(source: Any) -> Array:
    if getattr(source, "mode", "RGB") not in _PLAIN_MODES and hasattr(source, "convert"):
        source = source.convert("RGB")  # a PIL image, whose numbers may be places in a palette
    interface = source.__array_interface__
    data, shape, kind = interface["data"], tuple(interface["shape"]), interface["typestr"].lstrip("|=<>")
    if kind == "V2" and str(getattr(source, "dtype", "")) == "bfloat16":  # NumPy has no letter for it
        kind = "B2"
    if interface["typestr"].startswith(_FOREIGN_ORDER) or kind not in SAMPLE_TYPES:
        return Array(source, 0, shape, (), interface["typestr"], None)
    if isinstance(data, tuple):
        address = data[0]
    else:
        data = bytes(memoryview(source) if data is None else data)
        address = _native.address_of(data) + interface.get("offset", 0)
    strides = interface.get("strides") or packed_strides(shape, int(kind[1]))
    return Array((source, data), address, shape, tuple(strides), kind, None)


def _its_gpu_current(source: Any) -> Any:
    """PyTorch and CuPy go by the current GPU's stream, and a newer PyTorch refuses a tensor on another GPU."""
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    if torch and isinstance(source, torch.Tensor):
        return torch.cuda.device(source.device)
    return source.device if cupy and isinstance(source, cupy.ndarray) else contextlib.nullcontext()


def _from_dlpack(source: Any) -> Array:
    if getattr(source, "requires_grad", False):
        source = source.detach()
    device, index = source.__dlpack_device__()
    if device not in _DLPACK_HOST + _DLPACK_CUDA:
        raise WrongTypeError(f"the array is neither on the host nor on a CUDA GPU (DLPack device {device}); move it")
    if device in _DLPACK_CUDA:
        # The producer makes that stream wait for the work that is still writing the array.
        with _its_gpu_current(source):
            capsule = source.__dlpack__(stream=_LEGACY_DEFAULT_STREAM)
    else:
        capsule = source.__dlpack__()
    address, shape, steps, code, size = _native.read_dlpack(capsule)
    strides = packed_strides(shape, size) if steps is None else tuple(step * size for step in steps)
    gpu = int(index) if device in _DLPACK_CUDA else None
    return Array((source, capsule), address, shape, strides, f"{_DLPACK_KINDS.get(code, '?')}{size}", gpu)


def _from_buffer(view: memoryview) -> Array:
    data, letter = view.tobytes(), view.format.lstrip("@=" + ("<" if _FOREIGN_ORDER == ">" else ">"))
    kind = f"{_BUFFER_KINDS[letter]}{struct.calcsize(view.format)}" if letter in _BUFFER_KINDS else view.format
    shape = tuple(view.shape or ())
    return Array(data, _native.address_of(data), shape, packed_strides(shape, view.itemsize), kind, None)


def find_array(source: Any) -> Array | None:
    """The array that an object is, or None if it is none."""
    # PIL makes its bytes anew each time that the property is read.
    if hasattr(type(source), "__array_interface__") or hasattr(source, "__array_interface__"):
        array = _from_interface(source)
    elif hasattr(source, "__dlpack__"):
        array = _from_dlpack(source)
    else:
        try:
            array = _from_buffer(memoryview(source))
        except TypeError:
            return None
    if array.kind not in SAMPLE_TYPES:
        raise WrongTypeError(
            f"the array's elements are of type {getattr(source, 'dtype', array.kind)}; expected uint8, uint16, int16, "
            "int32, int64, float16, bfloat16, float32 or float64, in the machine's byte order"
        )
    return array

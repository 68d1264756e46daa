"""Reads arrays as sound."""

from __future__ import annotations

import array as stdlib_array
from typing import Any, NamedTuple

from . import _native
from ._arrays import SAMPLE_TYPES, Array, find_array
from ._errors import InvalidError, WrongTypeError

MAX_CHANNELS = 8


class Sound(NamedTuple):
    """An array on the host, with the samples on its first axis and the channels on its second."""

    array: Array

    @property
    def length(self) -> int:
        """In samples of each channel."""
        return self.array.shape[0]

    @property
    def channels(self) -> int:
        return self.array.shape[1]

    def interleave(self, first: int, count: int, channels: int) -> bytes:
        """That part as floats. Mono can become any number of channels."""
        step, channel_step = self.array.strides
        return _native.interleave(
            self.array.address + first * step,
            SAMPLE_TYPES[self.array.kind],
            count,
            channels,
            step,
            channel_step if self.channels > 1 else 0,
        )


def _on_host(samples: Any) -> Array:
    if isinstance(samples, (list, tuple)) and all(isinstance(value, float) for value in samples):
        samples = stdlib_array.array("f", samples)
    array = find_array(samples)
    if array is not None and array.gpu is not None:
        # The ways of PyTorch, CuPy and JAX. Sound is small.
        fetch = next((getattr(samples, name) for name in ("cpu", "get", "__array__") if hasattr(samples, name)), None)
        array = find_array(fetch()) if fetch else None
    if array is None:
        raise WrongTypeError(f"the sound is a {type(samples).__name__}; expected a tensor, an array or a buffer")
    if array.kind[0] not in "fB" and array.kind != "i2":
        raise WrongTypeError(
            "the sound's samples are of another type; expected floats from -1 to 1, or 16-bit integers"
        )
    return array


def read_sound(samples: Any, known_channels: int | None) -> Sound:
    """The channels are the shorter axis, unless only the other has as many as the sound before."""
    array = _on_host(samples).squeezed(2)
    if len(array.shape) == 1:
        return Sound(array._replace(shape=(*array.shape, 1), strides=(*array.strides, 0)))
    axes = [axis for axis in (1, 0) if len(array.shape) == 2 and 1 <= array.shape[axis] <= MAX_CHANNELS]
    if not axes:
        raise InvalidError(
            f"the sound has the shape {array.shape}; expected samples alone, or with up to {MAX_CHANNELS} channels on "
            "either axis"
        )
    axis = min(axes, key=lambda axis: (array.shape[axis] != known_channels, array.shape[axis]))
    return Sound(array if axis == 1 else array._replace(shape=array.shape[::-1], strides=array.strides[::-1]))

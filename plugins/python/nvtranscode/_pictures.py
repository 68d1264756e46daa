"""Reads arrays, and lists and generators of them, as pictures."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from ._arrays import SAMPLE_TYPES, Array, find_array, packed_strides
from ._errors import InvalidError, WrongTypeError

_LAYOUTS = ("thwc", "tchw", "cthw")
_CHANNEL_COUNTS = (1, 3, 4)
_RGB, _BGR, _GREY = range(3)  # as nvt_channels


class Picture(NamedTuple):
    """The fields of an nvt_array, in the order in which the extension reads them."""

    address: int
    sample_type: int
    channels: int
    width: int
    height: int
    row_stride: int
    pixel_stride: int
    channel_stride: int
    black: float
    white: float
    deep: bool
    gpu: int  # -1 for the host
    owner: object


class PictureReader:
    """For one video, whose first picture fixes the size of all."""

    def __init__(
        self,
        layout: str | None,
        channel_order: str,
        value_range: tuple[float, float] | None,
        input_size: tuple[int, int] | None,
        deep: bool,
    ) -> None:
        self._layout = layout.lower() if isinstance(layout, str) else layout
        if self._layout not in (None, *_LAYOUTS):
            raise InvalidError(f"layout is {layout!r}; expected one of {', '.join(map(repr, _LAYOUTS))}")
        if str(channel_order).lower() not in ("rgb", "bgr"):
            raise InvalidError(f"channel_order is {channel_order!r}; expected 'rgb' or 'bgr'")
        self._channels = _BGR if channel_order.lower() == "bgr" else _RGB
        self._range = _read_range(value_range)
        self._deep = deep
        self._size = input_size
        self._last_axes = ""  # of a batch; a later one of another length may be less plain

    def pictures(self, frames: Any) -> Iterator[Picture]:
        """Of an array, or of each array in an iterable."""
        array = find_array(frames)
        if array is not None:
            yield from self._split(array)
            return
        if isinstance(frames, (str, dict)) or not isinstance(frames, Iterable):
            raise WrongTypeError(_no_array(frames))
        for item in frames:
            if isinstance(item, (list, tuple)):
                yield from self.pictures(item)
                continue
            array = find_array(item)
            if array is None:
                raise WrongTypeError(_no_array(item))
            yield from self._split(array)

    def _unflatten(self, array: Array) -> Array:
        if self._size is None or array.shape[0] % (3 * self._size[0] * self._size[1]):
            raise InvalidError(
                f"a flat buffer of {array.shape[0]} values has no shape; expected whole pictures of three channels, "
                "and their size as input_size='WIDTHxHEIGHT'"
            )
        shape = (array.shape[0] // (3 * self._size[0] * self._size[1]), self._size[1], self._size[0], 3)
        return array._replace(shape=shape, strides=packed_strides(shape, array.strides[0]))

    def _choose_axes(self, shape: tuple[int, ...]) -> str:
        layouts = (self._layout,) if self._layout else _LAYOUTS
        ways = {2: ["hw"], 3: [way.replace("t", "") for way in layouts], 4: list(layouts)}.get(len(shape), [])
        ways = [way for way in dict.fromkeys(ways) if "c" not in way or shape[way.index("c")] in _CHANNEL_COUNTS]
        if len(shape) == 3 and not ways and min(shape[1:]) > max(_CHANNEL_COUNTS):
            return "thw"

        def size(way: str) -> tuple[int, int]:
            return shape[way.index("w")], shape[way.index("h")]

        # A side is seldom as short as a count of channels, and a clip of one or four frames commoner than cthw in grey
        # or with alpha.
        ways = [way for way in ways if size(way) == self._size] or ways
        ways = [way for way in ways if way == self._last_axes] or ways
        ways = [way for way in ways if min(size(way)) > max(_CHANNEL_COUNTS)] or ways
        ways = [way for way in ways if way != "cthw" or shape[0] == 3] or ways
        if len(ways) == 1:
            return ways[0]
        if ways:
            names = [way if "t" in way else "t" + way for way in ways]
            raise InvalidError(
                f"the shape {shape} could be {' or '.join(ways)}; say which with "
                + " or ".join(f"layout={name!r}" for name in names)
            )
        stated = f" in the layout {self._layout}" if self._layout else ""
        raise InvalidError(
            f"the shape {shape} is no picture or clip{stated}; expected T×H×W×C, T×C×H×W or C×T×H×W, or one frame "
            "without the T, where C is 1, 3 or 4"
        )

    def _split(self, array: Array) -> Iterator[Picture]:
        flat = len(array.shape) == 1
        array = self._unflatten(array) if flat else array.squeezed(4)
        axes = "thwc" if flat else self._choose_axes(array.shape)
        length, stride = dict(zip(axes, array.shape)), dict(zip(axes, array.strides))
        size = length["w"], length["h"]
        if length.get("t") == 0:
            return
        if self._size is not None and self._size != size:
            raise InvalidError(
                f"a frame of {size[0]}x{size[1]} in a video of {self._size[0]}x{self._size[1]}; expected one size"
            )
        self._size = size
        if len(axes) == 4:
            self._last_axes = axes
        for index in range(length.get("t", 1)):
            yield Picture(
                array.address + index * stride.get("t", 0),
                SAMPLE_TYPES[array.kind],
                self._channels if length.get("c", 1) > 1 else _GREY,
                *size,
                stride["h"],
                stride["w"],
                stride.get("c", 0),
                *self._range,
                self._deep,
                -1 if array.gpu is None else array.gpu,
                array.owner,
            )


def _no_array(thing: object) -> str:
    return (
        f"frames holds a {type(thing).__name__}; expected a tensor, an array, an image or a buffer, or a list or "
        "generator of them"
    )


def _read_range(value_range: Any) -> tuple[float, float]:
    if value_range is None:
        return 0, 0
    try:
        black, white = map(float, value_range)
    except (TypeError, ValueError):
        black = white = 0
    if not black < white:
        raise InvalidError(f"value_range is {value_range!r}; expected black and white, such as (-1, 1) or (0, 255)")
    return black, white

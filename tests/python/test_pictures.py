"""Whatever holds the pictures, they come back; and what cannot be read is refused with what was expected."""

import os

import numpy as np
import nvtranscode as nvt
import PIL.Image
import pytest
from videos import FINE, HEIGHT, WIDTH, assert_shows, bars, run, streams

TYPES = ["u1", "u2", "i2", "i4", "i8", "f2", "f4", "f8"]
AXES = {"thwc": (0, 1, 2, 3), "tchw": (0, 3, 1, 2), "cthw": (3, 0, 1, 2)}


def as_type(clip, kind):
    return (clip / 255 if kind[0] == "f" else clip).astype(kind)


class OnlyDlpack:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


class Bfloat16:
    """As NumPy shows JAX's."""

    dtype = "bfloat16"

    def __init__(self, floats):
        self.bits = (floats.view("u4") + 0x8000 >> 16).astype("u2")
        self.__array_interface__ = {**self.bits.__array_interface__, "typestr": "<V2"}


@pytest.mark.parametrize("order", ["rgb", "bgr"])
@pytest.mark.parametrize("layout", AXES)
def test_every_type_layout_and_order(layout, order):
    clip = bars(4 * len(TYPES))
    given = (clip if order == "rgb" else clip[..., ::-1]).reshape(-1, 2, *clip.shape[1:])
    with nvt.Writer("out.mp4", channel_order=order, **FINE) as video:
        for index, kind in enumerate(TYPES):
            video.write(as_type(given[2 * index], kind).transpose(AXES[layout]))
            video.write(OnlyDlpack(np.ascontiguousarray(as_type(given[2 * index + 1], kind).transpose(AXES[layout]))))
    assert_shows("out.mp4", clip)
    assert video.report["frames"] == len(clip)


def test_the_tags_and_the_rate(caplog):
    nvt.write_video("out.mp4", bars(3), fps=29.97, audio_samples=[0.0] * 4800, sample_rate=48000)
    video, _ = streams("out.mp4")
    expected = {"codec_name": "h264", "pix_fmt": "yuv420p", "r_frame_rate": "30000/1001", "color_range": "tv"}
    assert {key: video[key] for key in expected} == expected
    assert video["color_primaries"] == video["color_transfer"] == "bt709"
    assert [line for line in caplog.messages if "in software" not in line] == []


def test_the_rate_of_a_high_speed_camera():
    nvt.write_video("out.mp4", bars(8), fps=2000)
    (video,) = streams("out.mp4")
    assert video["r_frame_rate"] == video["avg_frame_rate"] == "2000/1"


def test_frames_of_other_kinds():
    clip = bars(10)
    alpha = np.full((HEIGHT, WIDTH, 1), 7, np.uint8)
    frames = [
        clip[0],
        clip[1].transpose(2, 0, 1),
        np.concatenate([clip[2], alpha], axis=2),
        PIL.Image.fromarray(clip[3]),
        PIL.Image.fromarray(clip[4]).quantize(8),
        memoryview(clip[5].tobytes()).cast("B", clip[5].shape),
        clip[6].tobytes(),
        clip[7, ::-1, ::-1].copy()[::-1, ::-1],
        [clip[8].repeat(2, axis=1)[:, ::2]],
        clip[None, 9:],
    ]
    nvt.write_video("out.mp4", iter(frames), **FINE)
    assert_shows("out.mp4", clip)


def test_grey():
    grey = bars(7)[..., 1]
    floats = (grey / 255).astype("f4")
    images = [PIL.Image.fromarray(grey[4]), PIL.Image.fromarray(floats[5])]
    nvt.write_video("out.mp4", [grey[:2], grey[2], grey[3, ..., None], images, Bfloat16(floats[6])], **FINE)
    assert_shows("out.mp4", grey[..., None])


def test_a_range_clips_and_nan_is_black():
    clip = bars(2)
    floats = clip / 127.5 - 1
    floats[0][clip[0] == 0] = np.nan
    floats[1][clip[1] == 255] = np.inf
    nvt.write_video("out.mp4", floats, value_range=(-1, 1), **FINE)
    assert_shows("out.mp4", clip)


def test_a_frame_may_be_overwritten_at_once():
    clip, frame = bars(12), bars()[0]
    with nvt.Writer("out.mp4", **FINE) as video:
        for picture in clip:
            frame[:] = picture
            video.write(frame)
            frame[:] = 99
    assert_shows("out.mp4", clip)


def test_ten_bits_keep_what_eight_would_lose():
    levels = 0.5 + np.arange(4) / 876
    clip = np.broadcast_to(levels[:, None, None, None], (4, HEIGHT, WIDTH, 3))
    nvt.write_video("out.mkv", clip, codec="hevc", bit_depth=10, tune="lossless", effort=1)
    luma = np.frombuffer(run("ffmpeg", "-v", "error", "-i", "out.mkv", "-f", "rawvideo", "-"), np.uint16)
    assert list(np.diff(luma.reshape(4, -1)[:, 0])) == [1, 1, 1]


def test_an_odd_size_and_a_new_one():
    nvt.write_video("odd.mp4", bars(2)[:, :-1, :-1])
    nvt.write_video("small.mp4", bars(2), size=(96, 72))
    sizes = [(stream["width"], stream["height"]) for name in ("odd.mp4", "small.mp4") for stream in streams(name)]
    assert sizes == [(WIDTH - 2, HEIGHT - 2), (96, 72)]


@pytest.mark.parametrize("layout", ["tchw", "cthw"])
def test_a_layout_settles_a_shape(layout):
    nvt.write_video("out.mp4", bars(3).transpose(AXES[layout]), layout=layout, **FINE)
    assert_shows("out.mp4", bars(3))


@pytest.mark.parametrize(
    "frames, options, kind, words",
    [
        (np.zeros((3, 3, 64, 64), "u1"), {}, ValueError, "could be tchw or cthw; say which with layout="),
        (np.zeros((2, 64, 64, 5), "u1"), {}, ValueError, "no picture or clip; expected T×H×W×C"),
        (np.zeros((2, 2, 64, 64, 3), "u1"), {}, ValueError, "no picture or clip"),
        (bars(2), {"layout": "tchw"}, ValueError, "in the layout tchw"),
        (bars()[0], {"layout": "tchw"}, ValueError, "in the layout tchw"),
        (bars()[0, ..., :2], {}, ValueError, "no picture or clip"),
        (bars(2).astype("u2") * 4, {}, ValueError, "far above"),
        (PIL.Image.fromarray(bars()[0, ..., 1].astype("u2") * 257), {}, ValueError, "0 to 65535"),
        (bars(2), {"progress": True}, TypeError, "expected a function"),
        (bars(2), {"layout": "nhwc"}, ValueError, "expected one of 'thwc'"),
        (bars(2).astype(bool), {}, TypeError, "type bool; expected uint8"),
        (bars(2).astype(">f4"), {}, TypeError, "machine's byte order"),
        (OnlyDlpack(bars(2).astype("c8")), {}, TypeError, "expected uint8"),
        ("in.mp4", {}, TypeError, "holds a str; expected a tensor"),
        ([bars()[0], None], {}, TypeError, "holds a NoneType"),
        ([], {}, ValueError, "no frames"),
        (bars(2)[:0], {}, ValueError, "no frames"),
        (np.zeros((2, 0, 64, 3), "u1"), {}, ValueError, "64x0"),
        ([bars()[0], bars()[0, 2:]], {}, ValueError, "a frame of 192x142 in a video of 192x144"),
        (bytes(1000), {}, ValueError, "input_size="),
        (bars(2).astype("f4"), {}, ValueError, "255"),
        (bars(2) / 127.5 - 1, {}, ValueError, "-1"),
        (bars(2), {"value_range": (1, 0)}, ValueError, "expected black and white"),
        (bars(2), {"channel_order": "yuv"}, ValueError, "expected 'rgb' or 'bgr'"),
        (bars(2), {"fps": 0}, ValueError, "expected frames a second"),
        (bars(2), {"qualty": 20}, ValueError, "did you mean quality"),
        (bars(2), {"quality": 999}, ValueError, "999"),
        (bars(2), {"codec": "h2\0"}, ValueError, "NUL"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input(frames, options, kind, words):
    with pytest.raises(kind, match=words) as raised:
        nvt.write_video("out.mp4", frames, **options)
    assert isinstance(raised.value, nvt.Error)
    assert os.listdir() == []

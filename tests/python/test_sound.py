"""Sound of each type and shape comes back on its channel, and in time with the pictures."""

import concurrent.futures
import os

import numpy as np
import nvtranscode as nvt
import pytest
from videos import FINE, bars, sound, streams

RATE, FPS = 48000, 40


def beeps(channels, seconds=1):
    """Samples by channels. Channel c beeps for 50 ms from (c + 1) / 10 s."""
    time = np.arange(int(seconds * RATE))[:, None] / RATE
    start = (np.arange(channels) + 1) / 10
    return 0.5 * np.sin(2 * np.pi * 880 * time) * ((time >= start) & (time < start + 0.05))


def assert_in_sync(path, starts):
    video, audio = streams(path)
    assert (float(video["start_time"]), audio["channels"]) == (0, len(starts))
    heard = np.abs(sound(path, len(starts)))
    assert np.argmax(heard > 0.2, axis=0) / RATE == pytest.approx(starts, abs=0.02)
    assert heard.max(axis=0) == pytest.approx(0.5, abs=0.1)
    assert len(heard) / RATE == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize(
    "samples, starts",
    [
        (beeps(1)[:, 0], [0.1]),
        (beeps(2).astype("f2"), [0.1, 0.2]),
        ((beeps(2).T * 32767).astype("i2", order="C"), [0.1, 0.2]),
        (beeps(4).T[None].astype("f4"), [0.1, 0.2, 0.3, 0.4]),
    ],
    ids=["mono", "halves", "planar integers", "a batch of one"],
)
def test_a_whole_clip(samples, starts):
    nvt.write_video("out.mp4", bars(FPS), fps=FPS, audio_samples=samples, sample_rate=RATE, **FINE)
    assert_in_sync("out.mp4", starts)


@pytest.mark.parametrize("way", ["sound first", "pictures first", "two threads"])
def test_sound_and_pictures_in_any_order(way):
    with nvt.Writer("out.mp4", fps=FPS, sample_rate=RATE, **FINE) as video:
        steps = [
            lambda: [video.write_audio(part) for part in np.array_split(beeps(2), 7)],
            lambda: video.write(bars(FPS)),
        ]
        with concurrent.futures.ThreadPoolExecutor(2 if way == "two threads" else 1) as pool:
            list(pool.map(lambda step: step(), steps[::-1] if way == "pictures first" else steps))
    assert_in_sync("out.mp4", [0.1, 0.2])


def test_sound_that_never_comes():
    with nvt.Writer("out.mp4", sample_rate=RATE, **FINE) as video:
        video.write(bars(FPS))
    assert streams("out.mp4")[0]["nb_frames"] == str(FPS)


@pytest.mark.parametrize(
    "samples, rate, words",
    [
        (beeps(1), None, "no sample_rate"),
        (beeps(1), -1, "expected samples a second"),
        (beeps(1), 48, "sample_rate is 48; expected"),
        (beeps(1), "fast", "expected samples a second"),
        (beeps(1) * 32767, RATE, "far beyond -1 to 1"),
        (beeps(9), RATE, "up to 8 channels"),
        (beeps(1).astype("i4"), RATE, "floats from -1 to 1, or 16-bit"),
        ("sound.wav", RATE, "is a str"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_sound(samples, rate, words):
    with pytest.raises(nvt.Error, match=words):
        nvt.write_video("out.mp4", bars(2), audio_samples=samples, sample_rate=rate)
    assert os.listdir() == []


def test_the_channels_may_not_change():
    with pytest.raises(ValueError, match="3 channels; expected 2"), nvt.Writer("out.mp4", sample_rate=RATE) as video:
        video.write_audio(beeps(2))
        video.write_audio(beeps(3))


def test_more_sound_before_the_first_frame_than_a_job_queues(monkeypatch):
    long = np.broadcast_to(np.float32(0), (46 * RATE, 8))  # 67 MiB
    with nvt.Writer("out.mp4", sample_rate=RATE, audio="none", **FINE) as video:
        video.write_audio(long)
        monkeypatch.setattr(nvt._writer, "_BYTES_BEFORE_FRAMES", 1 << 26)
        with pytest.raises(ValueError, match="write a frame first"):
            video.write_audio(long)
        video.write(bars(2))
    assert video.report["frames"] == 2

"""What the tests write, and FFmpeg's reading of what comes out."""

import json
import subprocess

import numpy as np

WIDTH, HEIGHT = 192, 144
FINE = {"quality": 8, "effort": 1}
COLOURS = np.array(
    [[255, 255, 255], [191, 191, 0], [0, 191, 191], [0, 255, 0], [191, 0, 191], [255, 0, 0], [0, 0, 191], [0, 0, 0]],
    np.uint8,
)


def bars(count=1, first=0):
    """T×H×W×C. Each frame's bars move on by one, and the lower half has them reversed, so that any flip shows."""
    rows = [np.roll(COLOURS, first + index, axis=0).repeat(WIDTH // 8, axis=0) for index in range(count)]
    return np.stack([np.stack([row, row[::-1]]).repeat(HEIGHT // 2, axis=0) for row in rows])


def run(*command):
    return subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, check=True).stdout


def streams(path):
    return json.loads(run("ffprobe", "-v", "error", "-show_streams", "-of", "json", path))["streams"]


def pictures(path):
    """As RGB, converted by the file's own tags."""
    exact = ["-sws_flags", "accurate_rnd+full_chroma_int", "-pix_fmt", "rgb24"]
    data = run("ffmpeg", "-v", "error", "-i", path, *exact, "-fps_mode", "passthrough", "-f", "rawvideo", "-")
    return np.frombuffer(data, np.uint8).reshape(-1, HEIGHT, WIDTH, 3)


def sound(path, channels):
    """Samples by channels, from the time of the first picture."""
    data = run("ffmpeg", "-v", "error", "-i", path, "-af", "aresample=async=1:first_pts=0", "-f", "f32le", "-")
    return np.frombuffer(data, np.float32).reshape(-1, channels)


def assert_shows(path, expected):
    """The middle of every bar is within 3 levels."""
    found = pictures(path)
    assert len(found) == len(expected)
    middles = np.s_[:, HEIGHT // 4 :: HEIGHT // 2, WIDTH // 16 :: WIDTH // 8]
    errors = np.abs(found[middles].astype(int) - np.asarray(expected)[middles]).max(axis=(1, 2, 3))
    assert errors.max() <= 3, f"each frame's error: {errors}"

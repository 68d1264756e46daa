"""Times 121 frames of 720p in half floats into an MP4, against a copy to the host and a pipe to FFmpeg.

Usage: PYTHONPATH=build/python python3 tests/bench/write_video.py [OPTION=VALUE...]
It needs PyTorch and ffmpeg, and uses a GPU if PyTorch has one.
"""

import statistics
import subprocess
import sys
import tempfile
import time

import nvtranscode as nvt
import torch

FRAMES, WIDTH, HEIGHT, FPS = 121, 1280, 720, 24


def make_clip(device):
    """T×C×H×W: a pan over blurred noise."""
    torch.manual_seed(1)
    coarse = torch.rand(1, 3, HEIGHT // 16, WIDTH // 8, device=device)
    scene = torch.nn.functional.interpolate(coarse, scale_factor=16, mode="bicubic").clamp(0, 1)[0].half()
    return torch.stack([scene[:, :, 3 * index : 3 * index + WIDTH] for index in range(FRAMES)])


def through_ffmpeg(clip, path):
    pixels = (clip * 255).byte().permute(0, 2, 3, 1).contiguous().cpu().numpy()
    raw = f"-f rawvideo -pix_fmt rgb24 -s {WIDTH}x{HEIGHT} -r {FPS} -i -"
    command = f"ffmpeg -v error -y {raw} -c:v libx264 -preset veryfast -pix_fmt yuv420p".split()
    subprocess.run([*command, path], input=memoryview(pixels).cast("B"), check=True)


def through_nvtranscode(clip, path):
    nvt.write_video(path, clip, fps=FPS, overwrite=True, **dict(word.split("=") for word in sys.argv[1:]))


def main():
    clip = make_clip("cuda" if torch.cuda.is_available() else "cpu")
    clip.sum().item()  # waits for it
    with tempfile.TemporaryDirectory() as folder:
        for write in through_nvtranscode, through_ffmpeg:
            times = []
            for _ in range(6):
                start = time.perf_counter()
                write(clip, f"{folder}/out.mp4")
                times.append(time.perf_counter() - start)
            print(f"{write.__name__}: first {times[0]:.3f} s, then a median of {statistics.median(times[1:]):.3f} s")


main()

"""Real PyTorch, JAX and CuPy, where they are installed, and on a GPU where they have one."""

import concurrent.futures

import nvtranscode as nvt
import pytest
from videos import FINE, assert_shows, bars, streams


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def device(torch):
    return "cuda" if torch.cuda.is_available() else "cpu"


def test_pytorch(torch, device):
    clip = torch.from_numpy(bars(12)).to(device)
    floats = clip / 255
    views = [
        clip[:2],
        floats[2:4].half().permute(0, 3, 1, 2),
        floats[4:6].bfloat16().permute(3, 0, 1, 2).contiguous(),
        floats[6:8].repeat_interleave(2, dim=2)[:, :, 1::2],
        floats[None, 8:10].clone().requires_grad_(),
        clip[10:].long(),
    ]
    wave = torch.zeros(2, 19200, device=device, dtype=torch.bfloat16)
    nvt.write_video("out.mp4", views, audio_samples=wave, sample_rate=48000, **FINE)
    assert_shows("out.mp4", bars(12))
    assert streams("out.mp4")[1]["channels"] == 2


def test_pytorch_from_eight_threads_whose_streams_are_still_busy(torch, device):
    if device == "cpu":
        pytest.skip("PyTorch has no GPU")

    def write(index):
        with torch.cuda.stream(torch.cuda.Stream()):
            clip = torch.from_numpy(bars(8, index)).cuda()
            result, matrix = torch.zeros_like(clip), torch.eye(4096, device=device)
            for _ in range(20):
                matrix = matrix @ matrix
            result += clip * matrix[0, 0].byte()
            with nvt.Writer(f"{index}.mp4", **FINE) as video:
                video.write(result)
                result.zero_()

    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        list(pool.map(write, range(8)))
    for index in range(8):
        assert_shows(f"{index}.mp4", bars(8, index))


@pytest.mark.parametrize("name, half", [("jax.numpy", "bfloat16"), ("cupy", "float16")])
def test_jax_and_cupy(name, half):
    xp = pytest.importorskip(name)
    clip = xp.asarray(bars(6))
    views = [clip[:2], (clip[2:4] / 255).astype(half).transpose(0, 3, 1, 2), clip[4:, ::-1].copy()[:, ::-1]]
    nvt.write_video("out.mp4", views, audio_samples=xp.zeros(9600), sample_rate=48000, **FINE)
    assert_shows("out.mp4", bars(6))

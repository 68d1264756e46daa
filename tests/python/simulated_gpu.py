"""Tensors in CUDA memory, on the simulated driver. Run by name, under simulate."""

import contextlib
import ctypes
import sys
import time
from ctypes import byref, c_char_p, c_int32, c_int64, c_size_t, c_uint8, c_uint16, c_uint64, c_void_p
from types import SimpleNamespace

import numpy as np
import nvtranscode as nvt
import pytest
from videos import FINE, HEIGHT, assert_shows, bars

cuda = ctypes.CDLL("libcuda.so.1")
new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, c_void_p, c_char_p, c_void_p)(("PyCapsule_New", ctypes.pythonapi))
DLTENSOR = b"dltensor"
PITCH = 512  # of a narrow picture in CUDA memory


def call(name, *arguments):
    assert getattr(cuda, name)(*arguments) == 0, name


def count(name):
    function = ctypes.CDLL("libnvsim.so").nvsim_count
    function.restype = c_int64
    return function(name.encode())


class ManagedTensor(ctypes.Structure):
    _fields_ = [
        ("data", c_uint64),
        ("device", c_int32 * 2),
        ("ndim", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", c_void_p),
        ("strides", c_void_p),
        ("rest", c_uint64 * 3),
    ]


class Tensor:
    """Like PyTorch's: in the primary context, and still being written on a stream of its own when it is handed over."""

    def __init__(self, gpu, array, code, axes):
        self.gpu, self.context, self.stream, self.event, self.host = gpu, *(c_void_p() for _ in range(4))
        self.address, size = c_uint64(), c_size_t(array.nbytes)
        call("cuInit", 0)
        call("cuDevicePrimaryCtxRetain", byref(self.context), gpu)
        call("cuCtxPushCurrent_v2", self.context)
        call("cuMemAlloc_v2", byref(self.address), size)
        call("cuMemHostAlloc", byref(self.host), size, 0)
        ctypes.memmove(self.host, array.tobytes(), size)
        call("cuStreamCreate", byref(self.stream), 1)
        call("cuEventCreate", byref(self.event), 2)
        call("cuMemcpyHtoDAsync_v2", self.address, self.host, size, self.stream)
        call("cuEventRecord", self.event, self.stream)
        view = array.transpose(axes)
        self.shape, self.steps = np.array(view.shape), np.array(view.strides) // view.itemsize
        self.described = ManagedTensor(
            self.address,
            (2, gpu),
            view.ndim,
            code,
            8 * view.itemsize,
            1,
            self.shape.ctypes.data,
            self.steps.ctypes.data,
        )

    def __dlpack_device__(self):
        return 2, self.gpu

    def __dlpack__(self, stream):
        call("cuStreamWaitEvent", c_void_p(stream), self.event, 0)
        return new_capsule(ctypes.addressof(self.described), DLTENSOR, None)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        call("cuStreamSynchronize", self.stream)
        call("cuEventDestroy_v2", self.event)
        call("cuStreamDestroy_v2", self.stream)
        call("cuMemFree_v2", self.address)
        call("cuMemFreeHost", self.host)
        call("cuCtxPopCurrent_v2", byref(c_void_p()))
        call("cuDevicePrimaryCtxRelease", self.gpu)


@pytest.mark.parametrize("gpu, backend", [(0, "nvenc"), (1, "nvenc"), (1, "cuda")])
def test_tensors_are_encoded_where_they_lie(gpu, backend):
    clip = bars(6)
    bfloats = ((clip[4:] / 255).astype("f4").view("u4") + 0x8000 >> 16).astype("u2")
    before = {name: count(name) for name in ("device_to_host_bytes", "peer_bytes")}
    with nvt.Writer("out.mp4", backend=backend, **FINE) as video:
        for array, code, axes in [
            (clip[:2], 1, (0, 1, 2, 3)),
            ((clip[2:4] / 255).astype("f2"), 2, (0, 3, 1, 2)),
            (bfloats, 4, (3, 0, 1, 2)),
        ]:
            with Tensor(gpu, array, code, axes) as tensor:
                video.write(tensor)
    assert (video.report["backend"], video.report["gpu"]) == (backend, gpu)
    assert count("device_to_host_bytes") - before["device_to_host_bytes"] < clip[0].size / 4
    assert count("peer_bytes") == before["peer_bytes"]
    assert_shows("out.mp4", clip)


def test_the_host_and_two_gpus_in_one_video():
    with nvt.Writer("out.mp4", **FINE) as video:
        for gpu in 0, 1:
            with Tensor(gpu, bars(1, 2 * gpu), 1, (0, 1, 2, 3)) as tensor:
                video.write([tensor, bars(1, 2 * gpu + 1)])
    assert_shows("out.mp4", bars(4))


def test_a_tensor_encoded_in_software():
    with Tensor(0, bars(2), 1, (0, 1, 2, 3)) as tensor:
        nvt.write_video("out.mp4", tensor, backend="software", **FINE)
    assert_shows("out.mp4", bars(2))


def test_a_writer_that_is_dropped_gives_its_session_back():
    video = nvt.Writer("out.mp4", **FINE)
    video.write(bars(60))
    assert count("machine.sessions") == 1
    del video
    deadline = time.monotonic() + 60
    while count("machine.sessions"):
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_floats_that_run_to_255_are_refused():
    with Tensor(0, bars(2).astype("f4"), 2, (0, 1, 2, 3)) as tensor, pytest.raises(ValueError, match="255"):
        nvt.write_video("out.mp4", tensor)


def test_a_long_video_takes_no_more_memory_than_a_short_one():
    with Tensor(0, bars(), 1, (0, 1, 2, 3)) as tensor, nvt.Writer("out.mp4", lookahead=0, **FINE) as video:
        before = count("live_bytes")
        video.write([tensor] * 300)
        assert count("live_bytes") - before < 150 * 3 * HEIGHT * PITCH


def test_a_tensor_is_exported_with_its_own_gpu_current(monkeypatch):
    class TorchTensor(Tensor):
        device = 1

        def __dlpack__(self, stream):
            assert current == [0, 1]
            return super().__dlpack__(stream)

    @contextlib.contextmanager
    def device(index):
        current.append(index)
        yield
        current.pop()

    current = [0]
    monkeypatch.setitem(sys.modules, "torch", SimpleNamespace(Tensor=TorchTensor, cuda=SimpleNamespace(device=device)))
    with TorchTensor(1, bars(2), 1, (0, 1, 2, 3)) as tensor:
        nvt.write_video("out.mp4", tensor, **FINE)
    assert_shows("out.mp4", bars(2))

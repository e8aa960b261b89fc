"""The Python package on CUDA streams, through the stand-in driver, whose memory is the host's."""

import ctypes
import sys
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np
import pytest
from harness import CUDA_SPECS, STAND_IN, Shortlist

import shortlist

# Loaded first, so that the extension finds it by its name.
DRIVER = ctypes.CDLL(str(STAND_IN / "libcuda.so.1"))

AXPY = """
template <int TILE>
__global__ void axpy(float* y, const float* x, float alpha, int n) {
  extern __shared__ float staged[];
  for (int i = threadIdx.x * TILE; i < min(n, (threadIdx.x + 1) * TILE); ++i) {
    staged[i] = x[i];
    y[i] += alpha * staged[i] + BUG;
  }
}"""
X = np.arange(24, dtype=np.float32).reshape(4, 6)


def drive(function: str, *arguments: Any) -> None:
    assert getattr(DRIVER, function)(*arguments) == 0


@pytest.fixture(scope="module")
def stream() -> int:
    context, handle = ctypes.c_void_p(), ctypes.c_void_p()
    drive("cuInit", 0)
    drive("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
    drive("cuCtxSetCurrent", context)
    drive("cuStreamCreate", ctypes.byref(handle), 0)
    return handle.value


@pytest.fixture
def client(cli: Shortlist) -> Iterator[shortlist.Client]:
    cli.with_cuda()
    with cli.daemon():
        yield shortlist.Client(f"unix:{cli.socket}")


def on_device(values: np.ndarray) -> np.ndarray:
    address = ctypes.c_uint64()
    drive("cuMemAlloc_v2", ctypes.byref(address), ctypes.c_size_t(values.nbytes))
    memory = (ctypes.c_char * values.nbytes).from_address(address.value)
    array = np.ndarray(values.shape, values.dtype, memory, strides=values.strides)
    array[...] = values
    return array


class Interface:
    def __init__(self, array: np.ndarray, **more: Any) -> None:
        self.__cuda_array_interface__ = array.__array_interface__ | more


class DlPack:
    def __init__(self, array: np.ndarray, device: int = 0) -> None:
        self.array, self.device = array, device

    def __dlpack_device__(self) -> tuple[int, int]:
        return 2, self.device

    def __dlpack__(self, stream: int) -> object:
        self.consumer = stream
        return self.array.__dlpack__()


class CuPyArray:
    """What the extension reads of one."""

    def __init__(self, array: np.ndarray, device: int = 0) -> None:
        self.dtype, self.shape, self.strides = array.dtype, array.shape, array.strides
        self.data = SimpleNamespace(ptr=array.ctypes.data, device_id=device)


class TorchTensor:
    """The same."""

    def __init__(self, array: np.ndarray, device: int = 0) -> None:
        self.dtype, self.shape = f"torch.{array.dtype}", array.shape
        self.stride = lambda: tuple(step // array.itemsize for step in array.strides)
        self.data_ptr, self.get_device = lambda: array.ctypes.data, lambda: device


def axpy(**more: Any) -> shortlist.Kernel:
    return shortlist.Kernel(
        "axpy<TILE>",
        AXPY,
        parameters={"TILE": [1, 4], "BUG": [0, 1]},
        arguments=[np.ones_like(X), X, np.float32(2), np.int32(X.size)],
        global_size=32,
        local_size=32,
        shared_bytes=X.nbytes,
        **more,
    )


def test_every_kind_of_array_and_stream_is_launched_and_checked(
    client: shortlist.Client, stream: int, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setitem(sys.modules, "cupy", SimpleNamespace(ndarray=CuPyArray))
    monkeypatch.setitem(sys.modules, "torch", SimpleNamespace(Tensor=TorchTensor))
    plan = client.tune(stream, axpy(expected=[1 + 2 * X, None, None, None]))
    assert {(row["BUG"], row["status"]) for row in plan.trials} == {(0, "ok"), (1, "wrong_result")}
    x, y = on_device(X), on_device(X)
    streams = (
        0,
        SimpleNamespace(ptr=stream, device_id=-1),
        SimpleNamespace(cuda_stream=stream, device_index=0),
        SimpleNamespace(__cuda_stream__=lambda: (0, stream)),
    )
    for alpha, (wrap, given) in enumerate(
        zip((Interface, DlPack, CuPyArray, TorchTensor), streams, strict=True), start=3
    ):
        y[...] = 1
        assert plan(given, wrap(y), wrap(x.ravel()), alpha, X.size) is None
        np.testing.assert_array_equal(y, 1 + alpha * X)
        for wrong, cause in (
            (on_device(X.astype(np.float64)), "float64"),
            (x[:3], "72 bytes.*needs 96"),
            (on_device(np.ones(25, np.float32)), "100 bytes"),
            (on_device(np.ones((4, 12), np.float32))[:, ::2], "gaps"),
            (on_device(np.asfortranarray(X)), "Fortran"),
        ):
            with pytest.raises(shortlist.BadInputError, match=cause):
                plan(given, wrap(y), wrap(wrong), 1, X.size)

    exported = DlPack(y)
    plan(stream, exported, Interface(x, stream=1, data=(x.ctypes.data, True)), 1, X.size)
    assert exported.consumer == stream
    for wrong, cause in (
        (y, "on the GPU.*ndarray"),
        (Interface(y, data=(y.ctypes.data, True)), "read-only"),
        (DlPack(y, device=1), "on device 1"),
        (CuPyArray(y, device=1), "on device 1"),
        (TorchTensor(y, device=-1), "on the host"),
    ):
        with pytest.raises(shortlist.BadInputError, match=cause):
            plan(stream, wrong, Interface(x), 1, X.size)
    with pytest.raises(shortlist.BadInputError, match="another context or device"):
        plan(SimpleNamespace(cuda_stream=0, device_index=1), Interface(y), Interface(x), 1, X.size)


def test_the_cache_and_the_objective_reach_the_daemon(
    cli: Shortlist, client: shortlist.Client, stream: int
) -> None:
    spec = CUDA_SPECS / "blocks.toml"
    for cache in "warm", "cold":
        plan = client.tune(stream, spec, cache=cache, all_devices=True)
        assert (plan.origin, plan.config, plan.energy_j) == ("measured", {"BLOCK": 64}, None)
        assert "no other identical GPU is free, so one device does all the work" in plan.notes
    assert [choice["cache"] for choice in cli.json("choices")] == ["warm", "cold"]
    plan = client.tune(stream, spec, objective="energy")
    assert plan.config == {"BLOCK": 8}
    assert plan.energy_j < max(row["energy_j"] for row in plan.trials)
    with pytest.raises(shortlist.BadInputError, match="'warm' or 'cold', not 'tuned.json'"):
        client.tune(stream, spec, cache="tuned.json")


def test_a_spec_file_and_a_verifying_function(client: shortlist.Client, stream: int) -> None:
    plan = client.tune(0, CUDA_SPECS / "templates.toml")
    x, y = (on_device(np.arange(300, dtype=np.float32)) for _ in range(2))
    plan(stream, Interface(y), Interface(x))
    np.testing.assert_array_equal(y, 3 * x + 5)

    kernel = axpy(verify=lambda _, results: np.array_equal(results[0], 2 + 2 * X))
    assert client.tune(stream, kernel).config["BUG"] == 1

import numpy as np
import pytest

SQUARES = r"""
extern "C" __global__ void squares(long long* out, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) out[i] = (long long)i * i;
}
"""


@pytest.mark.quick
@pytest.mark.filterwarnings("ignore:.*Grid size")
def test_numba_shuffle_reduction():
    from numba import cuda

    @cuda.jit
    def total(values, result):
        mine = 0
        for i in range(cuda.grid(1), len(values), cuda.gridsize(1)):
            mine += values[i]
        for distance in (16, 8, 4, 2, 1):
            mine += cuda.shfl_down_sync(0xFFFFFFFF, mine, distance)
        if cuda.laneid == 0:
            cuda.atomic.add(result, 0, mine)

    values = np.random.default_rng(0).integers(-(10**12), 10**12, 5000)
    result = cuda.to_device(np.zeros(1, np.int64))
    total[4, 128](cuda.to_device(values), result)
    assert result.copy_to_host()[0] == values.sum()


@pytest.mark.filterwarnings("ignore:.*Grid size")
def test_numba_grid_barrier():
    from numba import cuda

    @cuda.jit
    def mirror_each_row(rows):
        grid, i = cuda.cg.this_grid(), cuda.grid(1)
        for row in range(1, len(rows)):
            rows[row, i] = rows[row - 1, rows.shape[1] - 1 - i] + i
            grid.sync()

    expected = np.zeros((5, 256), np.int32)
    rows = cuda.to_device(expected)
    mirror_each_row[4, 64](rows)
    for row in range(1, 5):
        expected[row] = expected[row - 1, ::-1] + np.arange(256)
    assert (rows.copy_to_host() == expected).all()


@pytest.mark.quick
def test_cupy_raw_kernel():
    import cupy

    out = cupy.empty(1000, cupy.int64)
    cupy.RawKernel(SQUARES, "squares")((8,), (128,), (out, np.int32(len(out))))
    assert (out.get() == np.arange(1000) ** 2).all()


def test_cupy_arrays():
    import cupy

    x = np.random.default_rng(0).random((30, 50))
    for compute in (lambda a: (a * 2).sum(0), lambda a: a.cumsum(), lambda a: a[a > 0.5], lambda a: a @ a.T):
        np.testing.assert_allclose(compute(cupy.asarray(x)).get(), compute(x))
    assert (cupy.sort(cupy.asarray(x), 1).get() == np.sort(x, 1)).all()
    assert 0.45 < cupy.random.default_rng(1).random(2000).mean() < 0.55


@pytest.mark.quick
def test_cuda_python():
    from cuda.bindings import runtime
    from cuda.core import Device, LaunchConfig, Program, ProgramOptions, launch

    device = Device()
    device.set_current()
    stream = device.create_stream()
    kernel = Program(SQUARES, "c++", ProgramOptions(arch=f"sm_{device.arch}")).compile("cubin").get_kernel("squares")
    out = np.zeros(1000, np.int64)
    buffer = device.allocate(out.nbytes, stream=stream)
    launch(stream, LaunchConfig(grid=8, block=128), kernel, buffer, np.int32(len(out)))
    stream.sync()
    (status,) = runtime.cudaMemcpy(out.ctypes.data, int(buffer.handle), out.nbytes, runtime.cudaMemcpyKind(2))
    assert status == runtime.cudaError_t.cudaSuccess
    assert (out == np.arange(1000) ** 2).all()


def test_frameworks_share_memory():
    import cupy
    import torch
    from numba import cuda

    tensor = torch.zeros(5, device="cuda")
    cupy.from_dlpack(tensor)[:] = cupy.arange(5)
    assert list(cuda.as_cuda_array(tensor).copy_to_host()) == tensor.tolist() == [0, 1, 2, 3, 4]

"""NVIDIA Warp, the CuTe DSL and cuTile. The first two bring stripped static runtimes."""

import numpy as np
import pytest
import torch


@pytest.mark.quick
def test_warp():
    import warp as wp

    @wp.kernel
    def lengths(points: wp.array(dtype=wp.vec3), total: wp.array(dtype=float)):
        wp.atomic_add(total, 0, wp.length(points[wp.tid()]))

    points = wp.array(np.tile(np.float32([3, 4, 12]), (100, 1)), dtype=wp.vec3, device="cuda:0")
    total = wp.zeros(1, dtype=float, device="cuda:0")
    wp.launch(lengths, 100, [points, total], device="cuda:0")
    assert total.numpy()[0] == 1300


@pytest.mark.quick
def test_cute_dsl():
    from cutlass import cute
    from cutlass.cute.runtime import from_dlpack

    @cute.kernel
    def double(values: cute.Tensor):
        i, _, _ = cute.arch.thread_idx()
        values[i] = values[i] * 2.0

    @cute.jit
    def launch(values: cute.Tensor):
        double(values).launch(grid=(1, 1, 1), block=(8, 1, 1))

    values = torch.arange(8.0).cuda()
    launch(from_dlpack(values))
    assert values.tolist() == list(range(0, 16, 2))


@pytest.mark.quick
def test_cutile():
    import cuda.tile as ct

    @ct.kernel
    def double(source, target):
        i = ct.bid(0)
        ct.store(target, index=(i,), tile=ct.load(source, index=(i,), shape=(16,)) * 2)

    source = torch.arange(32.0).cuda()
    target = torch.empty_like(source)
    ct.launch(torch.cuda.current_stream(), (2, 1, 1), double, (source, target))
    assert target.tolist() == list(range(0, 64, 2))

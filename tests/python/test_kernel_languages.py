"""NVIDIA Warp, the CuTe DSL and cuTile. The first two bring stripped static runtimes."""

import subprocess
import sys
from pathlib import Path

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
    """The tileiras of CUDA 13.2, which PyTorch 2.16 asks for, cannot compile for an H100."""
    program = Path(__file__).parent / "programs/cutile_double.py"
    command = [sys.executable, "-m", "warpglass", "run", "--gpu", "a100", sys.executable, program]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, f"{list(range(0, 64, 2))}\n"), done.stderr

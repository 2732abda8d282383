"""Kernels for `coverage`. A comment that starts with a colon names its line for the tests."""

import numpy
import torch
import triton
import triton.language as tl
from numba import cuda


@triton.jit
def put(pointer, value, mask):
    tl.store(pointer, value, mask=mask)  # :triton_inlined


@triton.jit
def scale(source, target, count, mode, HAS_BIAS: tl.constexpr):
    at = tl.program_id(0) * 128 + tl.arange(0, 128)
    mask = at < count
    value = tl.load(source + at, mask=mask)  # :triton_load
    if HAS_BIAS:
        value += tl.load(source)  # :triton_ruled_out
    if mode == 7:  # :triton_choice
        tl.atomic_add(source + at, value, mask=mask)  # :triton_dead
    put(target + at, value, mask)


@triton.jit
def never(target):
    tl.store(target, 1)  # :triton_never


@cuda.jit
def bump(data, mode):
    at = cuda.grid(1)
    if mode == 7:
        cuda.atomic.add(data, 0, 1)  # :numba_dead
    if at < 50:
        data[at] = at  # :numba_store


@cuda.jit(fastmath=True)
def unused(data):
    data[0] = 1  # :numba_never


source, target = torch.ones(200, device="cuda"), torch.empty(200, device="cuda")
scale[(2,)](source, target, 200, 3, HAS_BIAS=False)
assert torch.equal(source, target)
bump[2, 32](cuda.to_device(numpy.zeros(64, numpy.int32)), 0)
cuda.synchronize()

"""Computes x * x + x, with two roundings if it is given the argument `apart`."""

import sys

import torch
import triton
import triton.language as tl


@triton.jit
def square_and_add(x, out):
    at = tl.arange(0, 256)
    value = tl.load(x + at)  # The load.
    tl.store(out + at, value * value + value)  # The store.


x = (torch.arange(256.0) / 7).cuda()
out = torch.empty_like(x)
square_and_add[(1,)](x, out, enable_fp_fusion="apart" not in sys.argv)
torch.cuda.synchronize()

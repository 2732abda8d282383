"""Writes past a tensor's end unless it is given the argument `masked`."""

import sys

import torch
import triton
import triton.language as tl


@triton.jit
def fill(out, count, MASKED: tl.constexpr):
    at = tl.program_id(0) * 128 + tl.arange(0, 128)
    tl.store(out + at, at, at < count if MASKED else None)  # The store.


out = torch.empty(1000, device="cuda")  # The allocation.
fill[(8,)](out, len(out), "masked" in sys.argv)  # The launch.
print(out.cpu().sum().item())

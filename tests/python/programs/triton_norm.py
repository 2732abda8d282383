"""A layer norm whose mean is wrong when a row does not fill its block."""

import torch
import triton
import triton.language as tl


@triton.jit
def norm(x_ptr, y_ptr, n, eps, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    mask = columns < n
    x = tl.load(x_ptr + tl.program_id(0) * n + columns, mask=mask, other=0.0)
    mean = tl.sum(x, axis=0) / BLOCK  # planted
    centred = tl.where(mask, x - mean, 0.0)
    variance = tl.sum(centred * centred, axis=0) / n  # variance
    y = centred / tl.sqrt(variance + eps)
    tl.store(y_ptr + tl.program_id(0) * n + columns, y, mask=mask)


x = torch.arange(400.0).reshape(4, 100).cuda()  # upload
x = x * 2  # doubled
y = torch.empty_like(x)
norm[(4,)](x, y, 100, 0.5, BLOCK=128)  # launch
print(y[1].mean().item())

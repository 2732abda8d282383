"""A Triton kernel, checked against PyTorch: warpglass run python softmax.py"""

import torch
import triton
import triton.language as tl


@triton.jit
def softmax(x, out, WIDTH: tl.constexpr):
    at = tl.program_id(0) * WIDTH + tl.arange(0, WIDTH)
    row = tl.load(x + at)
    powers = tl.exp(row - tl.max(row))
    tl.store(out + at, powers / tl.sum(powers))


x = torch.randn(64, 256, device="cuda")
out = torch.empty_like(x)
softmax[(64,)](x, out, 256)
torch.testing.assert_close(out.cpu(), x.softmax(1).cpu())
print("Triton agrees with PyTorch on the", torch.cuda.get_device_name())

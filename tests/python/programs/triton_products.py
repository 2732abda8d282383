"""A product and an attention in Triton, which use tcgen05 on a B200."""

import sys
from pathlib import Path

import torch

sys.path.insert(0, str(Path(__file__).parents[1]))
import triton_kernels as kernels

torch.manual_seed(0)
a, b = torch.randint(-8, 8, (100, 208)), torch.randint(-8, 8, (208, 144))
assert torch.equal(kernels.matmul(a.half().cuda(), b.half().cuda()).cpu().long(), a @ b)
q, k, v = torch.randn(3, 2, 192, 64).half()
expected = torch.nn.functional.scaled_dot_product_attention(q.float(), k.float(), v.float(), is_causal=True)
torch.testing.assert_close(
    kernels.attention(q.cuda(), k.cuda(), v.cuda()).cpu().float(), expected, atol=2e-3, rtol=1e-3
)

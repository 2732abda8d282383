"""NaNs that PyTorch and Triton make and store, and then some that they mask."""

import torch
import triton
import triton.language as tl


@triton.jit
def softmax(source, target, N: tl.constexpr):
    powers = tl.exp(tl.load(source + tl.arange(0, N)))  # The overflow.
    tl.store(target + tl.arange(0, N), powers / tl.sum(powers, 0))


@triton.jit
def multiply(a, b, product, N: tl.constexpr):
    places = tl.arange(0, N)[:, None] * N + tl.arange(0, N)[None, :]
    floats = tl.load(a + places)
    halves = floats.to(tl.float16)  # The conversion.
    tl.store(product + places, tl.dot(halves, tl.load(b + places)))


x = torch.linspace(-1, 1, 64).cuda()
torch.softmax(torch.full((2, 8), -torch.inf).cuda(), 1)  # The masked row.
assert x.log().isnan().any()  # The logarithm.
large = torch.full((8, 8), 200.0).half().cuda()
scores = large @ large  # The product.
torch.softmax(scores, 1).cpu()
weights = torch.zeros(3, device="cuda", requires_grad=True)
(weights.sqrt() * 0).sum().backward()  # The gradient.
softmax[(1,)](100 * x, torch.empty_like(x), 64)
square = torch.full((128, 128), 1e6).cuda()
multiply[(1,)](square, torch.eye(128).half().cuda(), torch.empty_like(square), 128)

torch.where(x > 0, x.log(), 0).cpu()
x.sqrt().nan_to_num().cpu()
queries = x.reshape(1, 1, 8, 8)
earlier = torch.ones(8, 8, dtype=torch.bool).tril(-1).cuda()
with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH):
    torch.nn.functional.scaled_dot_product_attention(queries, queries, queries, earlier).cpu()

"""Causal attention in Triton, a tile at a time with a running softmax, held to PyTorch's on the CPU."""

import torch
import triton
import triton.language as tl

HEADS, LENGTH, WIDTH, TILE = 8, 1024, 64, 64


@triton.jit
def attend(queries, keys, values, results, LENGTH: tl.constexpr, WIDTH: tl.constexpr, TILE: tl.constexpr):
    tile = tl.arange(0, TILE)
    rows = tl.program_id(0) * TILE + tile
    head = tl.program_id(1) * LENGTH * WIDTH + tl.arange(0, WIDTH)[None, :]
    query = tl.load(queries + head + rows[:, None] * WIDTH)
    peak = tl.full([TILE], -1e30, tl.float32)
    total = tl.zeros([TILE], tl.float32)
    mixed = tl.zeros([TILE, WIDTH], tl.float32)
    for first in range(0, (tl.program_id(0) + 1) * TILE, TILE):
        columns = first + tile
        scores = tl.dot(query, tl.trans(tl.load(keys + head + columns[:, None] * WIDTH))) * WIDTH**-0.5
        scores = tl.where(columns[None, :] <= rows[:, None], scores, -1e30)
        higher = tl.maximum(peak, tl.max(scores, 1))
        weights, decay = tl.exp(scores - higher[:, None]), tl.exp(peak - higher)
        total = total * decay + tl.sum(weights, 1)
        value = tl.load(values + head + columns[:, None] * WIDTH)
        mixed = tl.dot(weights.to(tl.float16), value, mixed * decay[:, None])
        peak = higher
    tl.store(results + head + rows[:, None] * WIDTH, (mixed / total[:, None]).to(tl.float16))


torch.manual_seed(0)
inputs = torch.randn(3, HEADS, LENGTH, WIDTH).half()
results = torch.empty(HEADS, LENGTH, WIDTH, dtype=torch.half, device="cuda")
attend[LENGTH // TILE, HEADS](*inputs.cuda(), results, LENGTH, WIDTH, TILE)

expected = torch.nn.functional.scaled_dot_product_attention(*inputs.float(), is_causal=True)
error = (results.cpu() - expected).abs().max().item()
print(f"largest error {error:.6f}")
assert error < 5e-3

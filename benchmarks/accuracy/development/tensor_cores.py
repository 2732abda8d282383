"""Tensor-core kernels of others: FlashAttention, CUTLASS, tinygemm, and Inductor's templates."""

import sys
from pathlib import Path

import torch
import torch.nn.functional as F
from torch.nn.attention import SDPBackend

sys.path.append(str(Path(__file__).parents[1]))
from tensor_kernels import attention, compiled, flex, grouped, quantised, random, set_up, tile

set_up()
flash, efficient = SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION
attention(flash, (4, 12, 512, 64), torch.float16, goes_back=True)
attention(flash, (2, 16, 768, 128), torch.bfloat16, is_causal=True)
attention(flash, (8, 16, 384, 32), torch.float16)
attention(flash, (3, 12, 640, 96), torch.bfloat16, is_causal=True)
attention(flash, (4, 8, 512, 256), torch.float16)
attention(flash, (4, 10, 384, 128), torch.bfloat16, is_causal=True, goes_back=True)
attention(efficient, (4, 12, 384, 64), torch.float16)
attention(efficient, (2, 12, 512, 128), torch.bfloat16, is_causal=True)
attention(efficient, (4, 8, 256, 64), torch.float32)

grouped(8, 512, 1024, 512)
grouped(4, 1024, 768, 2048)
grouped(16, 64, 2048, 768)
quantised(1, 8192, 4096)
quantised(32, 4096, 2048)

for (m, n, k), dtype, chosen in [
    ((2560, 1792, 768), torch.float16, tile(128, 128, 64, 3, 4)),
    ((1024, 3072, 3072), torch.bfloat16, tile(128, 128, 64, 5, 8)),
    ((4096, 768, 512), torch.bfloat16, tile(64, 128, 64, 3, 4)),
    ((768, 1152, 2304), torch.float16, tile(64, 64, 64, 3, 8)),
    ((512, 2304, 768), torch.bfloat16, tile(64, 32, 32, 5, 8)),
    ((64, 6144, 1536), torch.float16, tile(32, 64, 32, 5, 8)),
    ((1792, 1792, 1280), torch.bfloat16, tile(128, 64, 32, 4, 8)),
]:
    compiled(torch.mm, chosen, random(m, k, dtype=dtype), random(k, n, dtype=dtype))
compiled(F.linear, tile(128, 128, 32, 3, 4), random(3072, 640), random(1280, 640))
compiled(torch.bmm, tile(64, 64, 64, 3, 8), random(48, 384, 128), random(48, 128, 384))
compiled(torch.bmm, tile(128, 128, 64, 3, 4), random(12, 512, 1024), random(12, 1024, 640))

flex((2, 12, 1024, 64))
flex((2, 8, 768, 128))
flex((4, 8, 512, 64), lambda score, _batch, _head, query, key: score - 0.01 * (query - key).abs())
flex((2, 12, 768, 64), lambda score, _batch, _head, _query, _key: 20 * torch.tanh(score / 20))
torch.cuda.synchronize()

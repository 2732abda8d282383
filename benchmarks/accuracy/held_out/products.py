"""The kernels of development/tensor_cores.py, at other shapes, types and tiles."""

import sys
from pathlib import Path

import torch
import torch.nn.functional as F
from torch.nn.attention import SDPBackend

sys.path.append(str(Path(__file__).parents[1]))
from tensor_kernels import attention, compiled, flex, grouped, quantised, random, set_up, tile

set_up()
flash, efficient = SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION
attention(flash, (5, 12, 704, 64), torch.float16, is_causal=True)
attention(flash, (2, 14, 896, 128), torch.bfloat16)
attention(flash, (6, 14, 512, 32), torch.float16)
attention(flash, (4, 10, 640, 96), torch.bfloat16, is_causal=True)
attention(flash, (3, 9, 576, 192), torch.float16)
attention(flash, (3, 10, 448, 256), torch.bfloat16, is_causal=True)
attention(flash, (2, 18, 1024, 64), torch.bfloat16)
attention(flash, (5, 12, 448, 64), torch.float16, goes_back=True)
attention(flash, (4, 12, 320, 128), torch.bfloat16, goes_back=True)
attention(efficient, (5, 10, 512, 64), torch.float16, is_causal=True)
attention(efficient, (3, 10, 384, 128), torch.bfloat16)
attention(efficient, (6, 10, 320, 32), torch.bfloat16)
attention(efficient, (4, 9, 384, 96), torch.float16, is_causal=True)
attention(efficient, (4, 10, 288, 64), torch.float32)

grouped(6, 768, 1024, 1152)
grouped(3, 1152, 1280, 1536)
grouped(12, 128, 1536, 1024)
grouped(7, 384, 2048, 640)
quantised(4, 6144, 3584)
quantised(16, 5120, 2560)

for (m, n, k), dtype, chosen in [
    ((2816, 1536, 1024), torch.float16, tile(128, 128, 64, 3, 4)),
    ((1536, 2560, 1920), torch.bfloat16, tile(128, 128, 64, 5, 8)),
    ((3072, 1152, 768), torch.bfloat16, tile(64, 128, 64, 3, 4)),
    ((1024, 1408, 1664), torch.float16, tile(64, 64, 64, 3, 8)),
    ((768, 1664, 1024), torch.bfloat16, tile(64, 32, 32, 5, 8)),
    ((128, 4608, 1280), torch.float16, tile(32, 64, 32, 5, 8)),
    ((2304, 1408, 1152), torch.bfloat16, tile(128, 64, 32, 4, 8)),
]:
    compiled(torch.mm, chosen, random(m, k, dtype=dtype), random(k, n, dtype=dtype))
compiled(F.linear, tile(128, 128, 32, 3, 4), random(2048, 896), random(1792, 896))
compiled(F.linear, tile(64, 128, 64, 3, 4), random(2176, 1024), random(1280, 1024))
compiled(F.linear, tile(128, 128, 64, 5, 8), random(1920, 1536), random(2048, 1536))
compiled(torch.bmm, tile(64, 64, 64, 3, 8), random(36, 320, 192), random(36, 192, 448))
compiled(torch.bmm, tile(128, 128, 64, 3, 4), random(10, 640, 768), random(10, 768, 640))
compiled(torch.bmm, tile(64, 128, 64, 3, 4), random(20, 448, 512), random(20, 512, 384))

flex((3, 10, 1024, 64))
flex((2, 10, 640, 128))
flex((3, 14, 640, 64), lambda score, _batch, _head, query, key: torch.where(query - key < 256, score, -1e9))
flex((4, 9, 512, 64), lambda score, _batch, head, query, key: score + 0.02 * (head + 1) * (key - query))
torch.cuda.synchronize()

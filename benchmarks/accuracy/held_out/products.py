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
attention(flash, (5, 11, 896, 64), torch.float16, is_causal=True)
attention(flash, (2, 15, 832, 128), torch.bfloat16)
attention(flash, (6, 11, 640, 32), torch.float16)
attention(flash, (4, 10, 640, 96), torch.bfloat16, is_causal=True)
attention(flash, (3, 9, 576, 192), torch.float16)
attention(flash, (3, 9, 576, 256), torch.bfloat16, is_causal=True)
attention(flash, (4, 13, 768, 64), torch.bfloat16)
attention(flash, (5, 9, 576, 64), torch.float16, goes_back=True)
attention(flash, (2, 15, 448, 128), torch.bfloat16, goes_back=True)
attention(efficient, (3, 15, 640, 64), torch.float16, is_causal=True)
attention(efficient, (3, 9, 416, 128), torch.bfloat16)
attention(efficient, (4, 11, 448, 32), torch.bfloat16)
attention(efficient, (2, 15, 512, 96), torch.float16, is_causal=True)
attention(efficient, (2, 13, 416, 64), torch.float32)

grouped(6, 768, 1280, 896)
grouped(3, 1280, 1536, 1152)
grouped(12, 160, 1408, 1024)
grouped(7, 448, 1536, 896)
quantised(3, 6656, 3072)
quantised(10, 5632, 2048)

for (m, n, k), dtype, chosen in [
    ((2304, 1920, 1024), torch.float16, tile(128, 128, 64, 3, 4)),
    ((2176, 1920, 1536), torch.bfloat16, tile(128, 128, 64, 5, 8)),
    ((2432, 1536, 832), torch.bfloat16, tile(64, 128, 64, 3, 4)),
    ((1344, 1152, 1280), torch.float16, tile(64, 64, 64, 3, 8)),
    ((1088, 1216, 1024), torch.bfloat16, tile(64, 32, 32, 5, 8)),
    ((224, 3328, 1280), torch.float16, tile(32, 64, 32, 5, 8)),
    ((1920, 1792, 1152), torch.bfloat16, tile(128, 64, 32, 4, 8)),
]:
    compiled(torch.mm, chosen, random(m, k, dtype=dtype), random(k, n, dtype=dtype))
compiled(F.linear, tile(128, 128, 32, 3, 4), random(2048, 896), random(1792, 896))
compiled(F.linear, tile(64, 128, 64, 3, 4), random(1664, 1280), random(1536, 1280))
compiled(F.linear, tile(128, 128, 64, 5, 8), random(2432, 1152), random(1664, 1152))
compiled(torch.bmm, tile(64, 64, 64, 3, 8), random(22, 448, 320), random(22, 320, 384))
compiled(torch.bmm, tile(128, 128, 64, 3, 4), random(11, 640, 576), random(11, 576, 768))
compiled(torch.bmm, tile(64, 128, 64, 3, 4), random(18, 448, 512), random(18, 512, 512))

flex((3, 11, 1024, 64))
flex((2, 10, 640, 128))
flex((3, 12, 896, 64), lambda score, _batch, _head, query, key: torch.where(query - key < 256, score, -1e9))
flex((4, 9, 512, 64), lambda score, _batch, head, query, key: score + 0.02 * (head + 1) * (key - query))
torch.cuda.synchronize()

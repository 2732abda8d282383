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
attention(flash, (4, 14, 832, 64), torch.float16, is_causal=True)
attention(flash, (3, 11, 768, 128), torch.bfloat16)
attention(flash, (5, 14, 576, 32), torch.float16)
attention(flash, (3, 12, 704, 96), torch.bfloat16, is_causal=True)
attention(flash, (2, 12, 640, 192), torch.float16)
attention(flash, (2, 14, 512, 256), torch.bfloat16, is_causal=True)
attention(flash, (3, 14, 896, 64), torch.bfloat16)
attention(flash, (4, 12, 512, 64), torch.float16, goes_back=True)
attention(flash, (3, 12, 384, 128), torch.bfloat16, goes_back=True)
attention(efficient, (4, 12, 576, 64), torch.float16, is_causal=True)
attention(efficient, (2, 12, 448, 128), torch.bfloat16)
attention(efficient, (5, 10, 384, 32), torch.bfloat16)
attention(efficient, (3, 11, 448, 96), torch.float16, is_causal=True)
attention(efficient, (3, 10, 352, 64), torch.float32)

grouped(5, 896, 1152, 1024)
grouped(4, 1024, 1408, 1280)
grouped(10, 192, 1280, 1152)
grouped(9, 320, 1792, 768)
quantised(2, 7168, 3072)
quantised(12, 4608, 3072)

for (m, n, k), dtype, chosen in [
    ((2560, 1664, 1152), torch.float16, tile(128, 128, 64, 3, 4)),
    ((1792, 2304, 1664), torch.bfloat16, tile(128, 128, 64, 5, 8)),
    ((2688, 1280, 896), torch.bfloat16, tile(64, 128, 64, 3, 4)),
    ((1152, 1280, 1408), torch.float16, tile(64, 64, 64, 3, 8)),
    ((896, 1408, 1152), torch.bfloat16, tile(64, 32, 32, 5, 8)),
    ((192, 3584, 1408), torch.float16, tile(32, 64, 32, 5, 8)),
    ((2048, 1664, 1024), torch.bfloat16, tile(128, 64, 32, 4, 8)),
]:
    compiled(torch.mm, chosen, random(m, k, dtype=dtype), random(k, n, dtype=dtype))
compiled(F.linear, tile(128, 128, 32, 3, 4), random(2304, 768), random(1664, 768))
compiled(F.linear, tile(64, 128, 64, 3, 4), random(1920, 1152), random(1408, 1152))
compiled(F.linear, tile(128, 128, 64, 5, 8), random(2176, 1280), random(1792, 1280))
compiled(torch.bmm, tile(64, 64, 64, 3, 8), random(28, 384, 256), random(28, 256, 384))
compiled(torch.bmm, tile(128, 128, 64, 3, 4), random(14, 512, 640), random(14, 640, 768))
compiled(torch.bmm, tile(64, 128, 64, 3, 4), random(24, 384, 448), random(24, 448, 512))

flex((2, 14, 1152, 64))
flex((3, 8, 512, 128))
flex((4, 10, 768, 64), lambda score, _batch, _head, query, key: torch.where(query - key < 256, score, -1e9))
flex((3, 11, 640, 64), lambda score, _batch, head, query, key: score + 0.02 * (head + 1) * (key - query))
torch.cuda.synchronize()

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
attention(flash, (3, 16, 640, 64), torch.bfloat16, is_causal=True)
attention(flash, (4, 8, 768, 128), torch.float16)
attention(flash, (6, 12, 512, 32), torch.bfloat16, is_causal=True)
attention(flash, (4, 10, 512, 96), torch.float16)
attention(flash, (3, 8, 640, 192), torch.bfloat16)
attention(flash, (6, 10, 384, 64), torch.bfloat16, goes_back=True)
attention(flash, (2, 12, 512, 128), torch.float16, goes_back=True)
attention(efficient, (3, 16, 512, 64), torch.bfloat16, is_causal=True)
attention(efficient, (4, 8, 384, 128), torch.float16)
attention(efficient, (6, 12, 256, 32), torch.float16)
attention(efficient, (2, 12, 384, 64), torch.float32, is_causal=True)

grouped(6, 768, 1024, 768)
grouped(3, 1280, 1024, 1536)
grouped(12, 128, 1536, 1024)
quantised(4, 6144, 4096)
quantised(16, 5120, 3072)

for (m, n, k), dtype, chosen in [
    ((2048, 2304, 1024), torch.bfloat16, tile(128, 128, 64, 3, 4)),
    ((1536, 2560, 2048), torch.float16, tile(128, 128, 64, 5, 8)),
    ((3072, 1024, 768), torch.float16, tile(64, 128, 64, 3, 4)),
    ((1024, 1024, 1792), torch.bfloat16, tile(64, 64, 64, 3, 8)),
    ((768, 1536, 1024), torch.float16, tile(64, 32, 32, 5, 8)),
    ((128, 4096, 2048), torch.bfloat16, tile(32, 64, 32, 5, 8)),
    ((2304, 1280, 1536), torch.float16, tile(128, 64, 32, 4, 8)),
]:
    compiled(torch.mm, chosen, random(m, k, dtype=dtype), random(k, n, dtype=dtype))
compiled(F.linear, tile(128, 128, 32, 3, 4), random(2048, 1024), random(2048, 1024))
compiled(F.linear, tile(64, 128, 64, 3, 4), random(1536, 1280), random(1792, 1280))
compiled(torch.bmm, tile(64, 64, 64, 3, 8), random(32, 512, 192), random(32, 192, 320))
compiled(torch.bmm, tile(128, 128, 64, 3, 4), random(16, 640, 768), random(16, 768, 384))

flex((3, 12, 768, 64))
flex((2, 12, 640, 128))
flex((3, 8, 640, 64), lambda score, _batch, _head, query, key: torch.where(query >= key, score, -1e9))
flex((4, 8, 512, 64), lambda score, _batch, _head, _query, _key: 30 * torch.sigmoid(score / 30))
torch.cuda.synchronize()

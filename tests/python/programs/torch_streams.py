"""Reads a tensor on another stream, without waiting unless it is given the argument `wait`."""

import sys

import torch

side = torch.cuda.Stream()
x = torch.zeros(1000, device="cuda")
side.wait_stream(torch.cuda.current_stream())
x.add_(1)  # The store.
if "wait" in sys.argv:
    side.wait_stream(torch.cuda.current_stream())
with torch.cuda.stream(side):
    y = x + 1  # The load.
torch.cuda.synchronize()
print(y.cpu().sum().item())

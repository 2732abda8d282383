"""Two ranks train in each of PyTorch's ways, with no bug of their own."""

import os

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.fsdp import FullyShardedDataParallel, fully_shard
from torch.distributed.pipelining import PipelineStage, Schedule1F1B

rank = int(os.environ["RANK"])
device = torch.device("cuda", rank)
torch.cuda.set_device(device)
dist.init_process_group("nccl", device_id=device)
batch = torch.ones(4, 8, device=device)


def make_model():
    return nn.Sequential(nn.Linear(8, 16), nn.ReLU(), nn.Linear(16, 8)).to(device)


for wrap in (nn.parallel.DistributedDataParallel, FullyShardedDataParallel, fully_shard):
    model = wrap(make_model())
    optimiser = torch.optim.SGD(model.parameters(), 0.1)
    for _ in range(2):
        model(batch).sum().backward()
        optimiser.step()
        optimiser.zero_grad()

schedule = Schedule1F1B(PipelineStage(make_model(), rank, 2, device), 2, lambda given, wanted: (given - wanted).sum())
if rank == 0:
    schedule.step(batch)
else:
    schedule.step(target=batch)
dist.barrier()
dist.destroy_process_group()

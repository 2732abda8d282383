"""Trains a small transformer under torchrun, with ddp, fsdp or fsdp2, and then alone on the whole batch."""

import json
import os
import sys

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.fsdp import FullyShardedDataParallel, fully_shard

WORDS, WIDTH, LENGTH, BATCH, STEPS = 32, 32, 8, 8, 3


def make_model():
    torch.manual_seed(1)
    layers = [nn.TransformerEncoderLayer(WIDTH, 2, 64, 0.0, batch_first=True) for _ in range(2)]
    return nn.Sequential(nn.Embedding(WORDS, WIDTH), *layers, nn.Linear(WIDTH, WORDS)).cuda()


def distributed(model, way):
    if way == "ddp":
        return nn.parallel.DistributedDataParallel(model)
    if way == "fsdp":
        return FullyShardedDataParallel(model)
    for layer in model[1:3]:
        fully_shard(layer)
    return fully_shard(model)


def train(model, rank=0, ranks=1):
    optimiser = torch.optim.SGD(model.parameters(), 0.3, momentum=0.9)
    losses = []
    for step in range(STEPS):
        starts = torch.arange(BATCH)[rank::ranks, None] * 3 + step
        tokens = ((starts + torch.arange(LENGTH + 1)) % WORDS).cuda()
        loss = nn.functional.cross_entropy(model(tokens[:, :-1]).flatten(0, 1), tokens[:, 1:].flatten())
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        loss = loss.detach()
        if ranks > 1:
            dist.all_reduce(loss, dist.ReduceOp.AVG)
        losses.append(loss.item())
    return losses


torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
dist.init_process_group("nccl")
rank, ranks = dist.get_rank(), dist.get_world_size()
if sys.argv[1:] == ["mismatch"]:
    dist.all_reduce(torch.ones(4 + rank, device="cuda"))  # sizes differ
    torch.cuda.synchronize()
results = {way: train(distributed(make_model(), way), rank, ranks) for way in sys.argv[1:]}
dist.barrier()
dist.destroy_process_group()
if rank == 0:
    print(json.dumps({"alone": train(make_model()), **results}))

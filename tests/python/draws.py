"""Random numbers from PyTorch's own generator on the GPU."""

import torch
import torch.nn.functional as F

DRAWS = {
    "rand": lambda: torch.rand(1000, device="cuda"),
    "randn": lambda: torch.randn(1000, device="cuda"),
    "randint": lambda: torch.randint(1000, (1000,), device="cuda"),
    "randperm": lambda: torch.randperm(1000, device="cuda"),
    "exponential": lambda: torch.empty(1000, device="cuda").exponential_(),
    "bernoulli": lambda: torch.empty(1000, device="cuda").bernoulli_(0.3),
    "poisson": lambda: torch.poisson(torch.full((1000,), 4.0, device="cuda")),
    "multinomial": lambda: torch.multinomial(torch.arange(1.0, 50.0, device="cuda"), 100, replacement=True),
    "dropout": lambda: F.dropout(torch.ones(1000, device="cuda"), 0.25),
}


def draw(name):
    torch.manual_seed(7)
    return DRAWS[name]().cpu()

"""What PyTorch asks of CUDA beyond launching its kernels."""

import copy
import gc

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def trained(model, inputs, make_optimiser):
    optimiser = make_optimiser(model.parameters())
    for _ in range(3):
        optimiser.zero_grad()
        model(inputs).square().mean().backward()
        optimiser.step()
    return [parameter.detach().cpu() for parameter in model.parameters()]


@pytest.mark.parametrize(
    "optimiser",
    [
        lambda parameters: torch.optim.SGD(parameters, 0.1, momentum=0.9),
        lambda parameters: torch.optim.Adam(parameters, 0.01),
        lambda parameters: torch.optim.AdamW(parameters, 0.01, fused=True),
        lambda parameters: torch.optim.RMSprop(parameters, 0.01),
    ],
    ids=["sgd", "adam", "fused-adamw", "rmsprop"],
)
def test_optimiser_follows_the_cpu(optimiser):
    model, inputs = nn.Sequential(nn.Linear(8, 16), nn.Tanh(), nn.Linear(16, 2)), torch.randn(5, 8)
    on_gpu = trained(copy.deepcopy(model).cuda(), inputs.cuda(), optimiser)
    torch.testing.assert_close(on_gpu, trained(model, inputs, optimiser))


@pytest.mark.quick
def test_layers_of_cudnn_run_though_the_program_asks_for_it():
    torch.backends.cudnn.enabled = torch.backends.cudnn.benchmark = True
    convolution = nn.Sequential(nn.Conv2d(2, 3, 3), nn.BatchNorm2d(3), nn.Flatten(2), nn.LSTM(36, 5))
    images = torch.randn(2, 2, 8, 8)
    expected = convolution(images)[0]
    torch.testing.assert_close(convolution.cuda()(images.cuda())[0].cpu(), expected, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("backend", [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION], ids=str)
def test_fused_attention(backend):
    inputs = torch.randn(3, 1, 2, 100, 64).half()
    results = []
    for qkv, chosen in ((inputs.cuda(), backend), (inputs.float(), SDPBackend.MATH)):
        with sdpa_kernel(chosen):
            result = F.scaled_dot_product_attention(*qkv.requires_grad_(), is_causal=True)
        result.sum().backward()
        results.append([result.cpu().float(), qkv.grad.cpu().float()])
    torch.testing.assert_close(*results, atol=5e-3, rtol=5e-3)


@pytest.mark.quick
def test_caching_allocator_reuses_counts_and_refuses():
    before = torch.cuda.memory_allocated()
    block = torch.empty(3 << 20, dtype=torch.uint8, device="cuda")
    address = block.data_ptr()
    assert torch.cuda.memory_allocated() - before == 3 << 20
    del block
    assert torch.empty(3 << 20, dtype=torch.uint8, device="cuda").data_ptr() == address
    with pytest.raises(torch.OutOfMemoryError):
        torch.empty(1 << 40, dtype=torch.uint8, device="cuda")


@pytest.mark.quick
def test_streams_events_and_pinned_memory():
    source, side = torch.arange(100_000.0).pin_memory(), torch.cuda.Stream()
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    with torch.cuda.stream(side):
        start.record()
        doubled = source.cuda(non_blocking=True) * 2
        end.record()
    torch.cuda.current_stream().wait_event(end)
    assert torch.equal((doubled + 1).cpu(), source * 2 + 1)
    assert start.elapsed_time(end) > 0


@pytest.mark.quick
def test_graph_replays_with_new_inputs_and_random_numbers():
    x, weight = torch.zeros(4, 8, device="cuda"), torch.randn(8, 8).cuda()
    x @ weight  # cuBLAS must have started before a capture does.
    graph, draws = torch.cuda.CUDAGraph(), set()
    # Other frameworks share this process. As on a card, their finalisers and threads can break a capture.
    gc.collect()
    with torch.cuda.graph(graph, capture_error_mode="thread_local"):
        y, noise = (x @ weight).relu(), torch.rand((), device="cuda")
    for _ in range(3):
        x.copy_(torch.randn(4, 8))
        graph.replay()
        torch.testing.assert_close(y.cpu(), (x.cpu() @ weight.cpu()).relu())
        draws.add(noise.item())
    assert len(draws) == 3


@pytest.mark.parametrize("mode", ["default", "reduce-overhead"])
def test_compiled_model_and_its_gradient(mode):
    model = nn.Sequential(nn.Linear(16, 32), nn.GELU(), nn.LayerNorm(32), nn.Linear(32, 4), nn.LogSoftmax(1))
    compiled = torch.compile(copy.deepcopy(model).cuda(), mode=mode, fullgraph=True)
    for _ in range(3):
        results, x = [], torch.randn(6, 16)
        for function, given in ((compiled, x.cuda()), (model, x)):
            result = function(given.requires_grad_())
            results.append([result.cpu(), torch.autograd.grad(result[:, 0].sum(), given)[0].cpu()])
        torch.testing.assert_close(*results)

import pytest
import torch
import torch.nn.functional as F
import triton
import triton_kernels as kernels


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


@pytest.mark.quick
def test_vector_add():
    x, y = torch.randn(2, 9999)
    assert torch.equal(kernels.add(x.cuda(), y.cuda()).cpu(), x + y)


def test_softmax():
    x = torch.randn(37, 781)
    torch.testing.assert_close(kernels.softmax(x.cuda()).cpu(), x.softmax(1))


def test_layer_norm_and_its_gradients():
    inputs, slope = [torch.randn(shape, requires_grad=True) for shape in ((40, 300), 300, 300)], torch.randn(40, 300)
    result = F.layer_norm(inputs[0], (300,), *inputs[1:])
    on_gpu = kernels.layer_norm(*(tensor.detach().cuda() for tensor in (*inputs, slope)))
    torch.testing.assert_close([each.cpu() for each in on_gpu], [result, *torch.autograd.grad(result, inputs, slope)])


# Small whole numbers are exact in every type, so no tolerance can hide a wrong element.
@pytest.mark.parametrize(
    "dtype", [pytest.param(torch.bfloat16, marks=pytest.mark.quick), torch.float16, torch.float32, torch.int8], ids=str
)
def test_autotuned_matmul(dtype):
    a, b = torch.randint(-8, 8, (100, 208)), torch.randint(-8, 8, (208, 144))
    assert torch.equal(kernels.matmul(a.to(dtype).cuda(), b.to(dtype).cuda()).cpu().long(), a @ b)
    assert all(times[0] > 0 for times in kernels.matmul_kernel.configs_timings.values())


@pytest.mark.parametrize("dtype", [pytest.param(torch.float16, marks=pytest.mark.quick), torch.bfloat16], ids=str)
def test_attention(dtype):
    q, k, v = torch.randn(3, 2, 192, 64).to(dtype)
    expected = F.scaled_dot_product_attention(q.float(), k.float(), v.float(), is_causal=True)
    result = kernels.attention(q.cuda(), k.cuda(), v.cuda()).cpu().float()
    torch.testing.assert_close(result, expected, atol=2 * torch.finfo(dtype).eps, rtol=torch.finfo(dtype).eps)


def test_benchmarks_give_times_that_grow_with_the_work():
    small, large = torch.ones(1000).cuda(), torch.ones(4_000_000).cuda()
    quantiles = triton.testing.do_bench(lambda: kernels.add(small, small), quantiles=[0.5, 0.2, 0.8])
    assert len(quantiles) == 3
    assert 0 < quantiles[0] < triton.testing.do_bench(lambda: kernels.add(large, large))

import numpy as np
import pytest

RANDOM = np.random.default_rng(0)


@pytest.fixture(scope="module")
def jax():
    import jax

    assert jax.default_backend() == "gpu"
    return jax


@pytest.mark.quick
def test_a_gradient_agrees_with_the_cpu(jax):
    def loss(weights, x):
        return jax.nn.logsumexp(jax.numpy.tanh(jax.numpy.dot(x, weights, precision="highest")), axis=1).mean()

    arguments = RANDOM.random((24, 8), np.float32), RANDOM.random((16, 24), np.float32) - 0.5
    on_gpu = jax.jit(jax.grad(loss))(*arguments)
    with jax.default_device(jax.devices("cpu")[0]):
        on_cpu = jax.jit(jax.grad(loss))(*arguments)
    assert on_gpu.device.platform == "gpu"
    np.testing.assert_allclose(on_gpu, on_cpu, atol=1e-6)


def test_random_bits_and_sorting_are_the_cpus(jax):
    def draw():
        return jax.numpy.sort(jax.random.bits(jax.random.key(1), 3000))

    with jax.default_device(jax.devices("cpu")[0]):
        expected = np.asarray(draw())
    assert (np.asarray(draw()) == expected).all()


def test_pallas(jax):
    from jax.experimental.pallas import mosaic_gpu

    def add(x, y, out):
        out[...] = x[...] + y[...]

    x = np.arange(256, dtype=np.float32)
    shape = jax.ShapeDtypeStruct(x.shape, x.dtype)
    kernel = mosaic_gpu.kernel(add, out_type=shape)
    assert (np.asarray(jax.jit(kernel)(x, x)) == 2 * x).all()

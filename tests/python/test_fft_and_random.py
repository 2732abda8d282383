"""The frameworks on the stand-ins for cuFFT and cuRAND."""

import cupy
import cupyx.scipy.fft
import jax.numpy as jnp
import numpy as np
import pytest
import torch

SIGNAL = np.random.default_rng(0).standard_normal((3, 10, 67)).astype(np.float32)
CALLS = [("fft", {"axis": 1}), ("ifft", {}), ("rfft2", {}), ("irfft", {"n": 20}), ("fftn", {})]


@pytest.mark.parametrize(("name", "options"), CALLS)
@pytest.mark.parametrize(
    ("module", "upload", "download"),
    [
        pytest.param(torch.fft, lambda x: torch.from_numpy(x).cuda(), lambda x: x.cpu().resolve_conj(), id="torch"),
        pytest.param(cupy.fft, cupy.asarray, cupy.asnumpy, id="cupy"),
        pytest.param(cupyx.scipy.fft, cupy.asarray, cupy.asnumpy, id="cupyx"),
        pytest.param(jnp.fft, jnp.asarray, np.asarray, id="jax"),
    ],
)
def test_a_transform_is_numpys(module, upload, download, name, options):
    result = download(getattr(module, name)(upload(SIGNAL), **options))
    np.testing.assert_allclose(result, getattr(np.fft, name)(SIGNAL.astype(np.float64), **options), atol=1e-4)


@pytest.mark.quick
def test_half_precision_and_a_graph():
    signal = torch.ones(64, dtype=torch.half, device="cuda")
    torch.fft.rfft(signal)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        spectrum = torch.fft.rfft(signal)
    signal.fill_(3)
    graph.replay()
    assert torch.view_as_real(spectrum).cpu().flatten().tolist() == [192] + [0] * 65


@pytest.mark.quick
def test_cupys_legacy_numbers_are_the_cards():
    """CuPy 14.2 gave these on an H200."""
    cupy.random.seed(7)
    assert cupy.random.rand(3).tolist() == [0.9632054651273738, 0.8539275845045196, 0.9941629308353064]
    assert cupy.random.randn(3).tolist() == pytest.approx(
        [-1.0569656106134864, 0.32509527365016044, 0.6358089349230615], abs=1e-14
    )
    assert cupy.random.randint(0, 1000, 5).tolist() == [543, 690, 663, 95, 747]

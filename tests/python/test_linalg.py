"""Factorisations of seeded matrices keep their defining properties, through each framework's use of cuSOLVER."""

import numpy as np
import pytest
import torch

TYPES = [torch.float32, torch.float64, torch.complex64, torch.complex128]
# A batch of small matrices, and one that is larger than LAPACK's blocks and than the card's batched kernels take.
SHAPES = [(3, 7, 7), (70, 70)]


def drawn(shape, dtype):
    return torch.randn(shape, dtype=dtype, generator=torch.Generator().manual_seed(sum(shape)))


def assert_near(actual, expected):
    bound = 100 * torch.finfo(expected.dtype).eps * max(expected.shape) * expected.abs().max().item()
    torch.testing.assert_close(actual.cpu(), expected, atol=bound, rtol=0)


def on_gpu(function, *arguments, **options):
    results = function(*(argument.cuda() for argument in arguments), **options)
    return results.cpu() if torch.is_tensor(results) else [result.cpu() for result in results]


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("shape", SHAPES)
def test_square_matrices(shape, dtype):
    a, b = drawn(shape, dtype), drawn((*shape[:-1], 2), dtype)
    positive = a @ a.mH + 9 * torch.eye(shape[-1])
    for upper in (False, True):
        factor = on_gpu(torch.linalg.cholesky, positive, upper=upper)
        assert_near(factor.mH @ factor if upper else factor @ factor.mH, positive)
        assert_near(positive @ on_gpu(torch.cholesky_solve, b, factor, upper=upper), b)
        values, vectors = on_gpu(torch.linalg.eigh, positive, UPLO="U" if upper else "L")
        assert_near(vectors * values.unsqueeze(-2) @ vectors.mH, positive)
    assert_near(a @ on_gpu(torch.linalg.solve, a, b), b)
    values, vectors = on_gpu(torch.linalg.eig, a)
    assert_near(vectors * values.unsqueeze(-2), a.to(vectors.dtype) @ vectors)
    symmetric = a + a.mT
    assert_near(symmetric @ on_gpu(torch.linalg.ldl_solve, *on_gpu(torch.linalg.ldl_factor, symmetric), b), b)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("shape", [(3, 9, 5), (3, 5, 9), (90, 40), (40, 90)])
def test_oblong_matrices(shape, dtype):
    a = drawn(shape, dtype)
    q, r = on_gpu(torch.linalg.qr, a)
    assert_near(q @ r, a)
    assert_near(q.mH @ q, torch.eye(q.shape[-1], dtype=dtype).expand_as(r[..., : q.shape[-1]]))
    permutation, lower, upper = on_gpu(torch.linalg.lu, a)
    assert_near(permutation @ lower @ upper, a)
    for driver in (None, "gesvd", "gesvda"):
        u, s, v_adjoint = on_gpu(torch.linalg.svd, a, full_matrices=False, driver=driver)
        assert_near(u * s.unsqueeze(-2) @ v_adjoint, a)
        assert_near(s, torch.linalg.svdvals(a))


@pytest.mark.quick
def test_flawed_matrices_raise_as_on_a_card():
    flawed = torch.diag(torch.tensor([1.0, 2.0, 0.0, 4.0])).cuda()
    with pytest.raises(torch.linalg.LinAlgError, match="leading minor of order 3"):
        torch.linalg.cholesky(flawed)
    with pytest.raises(torch.linalg.LinAlgError, match="diagonal element 3 is zero"):
        torch.linalg.inv(flawed)
    with pytest.raises(torch.linalg.LinAlgError, match="failed to converge"):
        torch.linalg.eigh(torch.full((40, 40), torch.nan, dtype=torch.float64).cuda())


def check_like_numpy(linalg, array, to_host):
    random = np.random.default_rng(1)
    a, tall, b = (random.standard_normal(shape, np.float32) for shape in ((6, 6), (9, 6), 9))
    positive = a @ a.T + np.eye(6, dtype=np.float32)
    for name, *arguments in [
        ("cholesky", positive),
        ("cholesky", np.stack([positive, 2 * positive])),
        ("solve", positive, a),
        ("inv", positive),
        ("det", a),
        ("eigvalsh", positive),
        ("eigvalsh", np.stack([positive, 2 * positive])),
        ("pinv", tall),
        ("pinv", np.stack([tall.T, 2 * tall.T])),
        ("matrix_rank", tall @ tall.T),
    ]:
        result = to_host(getattr(linalg, name)(*map(array, arguments)))
        np.testing.assert_allclose(result, getattr(np.linalg, name)(*arguments), rtol=5e-3, atol=5e-3, err_msg=name)
    np.testing.assert_allclose(to_host(linalg.lstsq(array(tall), array(b))[0]), np.linalg.lstsq(tall, b)[0], atol=5e-3)
    q, r = map(to_host, linalg.qr(array(tall)))
    np.testing.assert_allclose(q @ r, tall, atol=1e-5)
    values, vectors = map(to_host, linalg.eig(array(a)))
    np.testing.assert_allclose(vectors * values, a @ vectors, atol=1e-4)


def test_cupy():
    import cupy
    import cupyx.cusolver
    import cupyx.scipy.sparse.linalg

    check_like_numpy(cupy.linalg, cupy.asarray, cupy.asnumpy)
    a, b = np.diag([4.0, 5, 6]) + np.diag([1.0, 2], 1), np.array([1.0, 2, 3])
    sparse = cupyx.scipy.sparse.csr_matrix(
        (cupy.array([4.0, 1, 5, 2, 6]), cupy.array([0, 1, 1, 2, 2]), cupy.array([0, 2, 4, 5]))
    )
    for x in (cupyx.cusolver.gesv(cupy.asarray(a), cupy.asarray(b)), cupyx.cusolver.csrlsvqr(sparse, cupy.asarray(b))):
        np.testing.assert_allclose(a @ x.get(), b)


def test_jax():
    import jax

    check_like_numpy(jax.numpy.linalg, jax.numpy.asarray, np.asarray)
    positive = np.diag(np.arange(4, 9, dtype=np.float32)) + 1
    x = jax.scipy.linalg.cho_solve(jax.scipy.linalg.cho_factor(positive), np.ones(5, np.float32))
    np.testing.assert_allclose(positive @ np.asarray(x), 1, atol=1e-5)
    _, diagonal, _, _ = jax.lax.linalg.tridiagonal(positive)
    np.testing.assert_allclose(np.sum(np.asarray(diagonal)), np.trace(positive), rtol=1e-5)

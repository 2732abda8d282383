"""Sparse arithmetic in PyTorch, CuPy and JAX, which reaches the stand-in for cuSPARSE, against the CPU's."""

import numpy as np
import pytest
import torch

pytestmark = pytest.mark.filterwarnings("ignore:Sparse .*:UserWarning")


def holey(rows, columns, seed=0):
    random = np.random.default_rng(seed)
    return (random.standard_normal((rows, columns)) * (random.random((rows, columns)) < 0.4)).astype(np.float32)


def dominant(rows):
    return holey(rows, rows) + 8 * np.eye(rows, dtype=np.float32)


def assert_close(ours, expected):
    np.testing.assert_allclose(ours, expected, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("layout", [torch.sparse_coo, torch.sparse_csr, torch.sparse_csc, torch.sparse_bsr])
def test_pytorch_products(layout):
    a, b = holey(8, 12), holey(12, 6, 1)
    blocks = (2, 2) if layout == torch.sparse_bsr else None
    left, right = torch.tensor(a).to_sparse(layout=layout, blocksize=blocks).cuda(), torch.tensor(b).cuda()
    assert_close((left @ right).cpu(), a @ b)
    if layout in (torch.sparse_csr, torch.sparse_bsr):
        assert_close((left @ right[:, 0]).cpu(), a @ b[:, 0])
    if layout in (torch.sparse_coo, torch.sparse_csr):
        assert_close((left @ torch.tensor(b).to_sparse(layout=layout).cuda()).cpu().to_dense(), a @ b)


@pytest.mark.quick
def test_pytorch_sums_samples_and_solves():
    a, b, c = dominant(8), holey(8, 8, 1), holey(8, 8, 2)
    left, right, dense = (
        torch.tensor(a).to_sparse_csr().cuda(),
        torch.tensor(b).to_sparse_csr().cuda(),
        torch.tensor(c).cuda(),
    )
    assert_close(torch.add(left, right, alpha=2).cpu().to_dense(), a + 2 * b)
    assert_close(torch.sparse.sampled_addmm(right, dense, dense).cpu().to_dense(), b + (c @ c) * (b != 0))
    for triangle in (left, torch.tensor(a).to_sparse_bsr((2, 2)).cuda()):
        assert_close(np.triu(a) @ torch.triangular_solve(dense, triangle).solution.cpu().numpy(), c)


def test_cupy():
    cupy = pytest.importorskip("cupy")
    from cupyx.scipy import sparse
    from cupyx.scipy.sparse import linalg

    a, b = dominant(10), holey(10, 10, 1)
    left, right, x = sparse.csr_matrix(cupy.array(a)), sparse.csc_matrix(cupy.array(b)), cupy.array(b[0])
    assert_close((left @ right + left.T).get().toarray(), a @ b + a.T)
    assert_close((left.tocoo() @ x).get(), a @ b[0])
    assert_close(np.tril(a) @ linalg.spsolve_triangular(left, x).get(), b[0])


def test_jax():
    jax = pytest.importorskip("jax")
    from jax.experimental import sparse

    a, b = holey(8, 12), holey(12, 6, 1)
    assert_close(sparse.CSR.fromdense(a) @ b, a @ b)
    assert_close(sparse.COO.fromdense(a).todense(), a)
    band = np.triu(np.tril(dominant(12), 1), -1)
    lower, upper = np.pad(np.diag(band, -1), (1, 0)), np.pad(np.diag(band, 1), (0, 1))
    assert_close(band @ np.array(jax.lax.linalg.tridiagonal_solve(lower, np.diag(band), upper, b)), b)

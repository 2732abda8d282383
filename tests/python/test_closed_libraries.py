"""NVIDIA's real libraries, as PyTorch's wheels bring them, give their versions and handles."""

import ctypes
import sysconfig
from pathlib import Path

import pytest
import torch

pytestmark = pytest.mark.quick


def library(name):
    return ctypes.CDLL(min(Path(sysconfig.get_path("platlib"), "nvidia").glob(f"*/lib/lib{name}.so.*")))


@pytest.mark.parametrize(
    ("name", "create", "destroy"),
    [
        ("cudnn", "cudnnCreate", "cudnnDestroy"),
        ("cufft", "cufftCreate", "cufftDestroy"),
        ("curand", "curandCreateGenerator", "curandDestroyGenerator"),
        ("cusolver", "cusolverDnCreate", "cusolverDnDestroy"),
        ("cusparse", "cusparseCreate", "cusparseDestroy"),
    ],
)
def test_a_handle(name, create, destroy):
    handle, default_generator = ctypes.c_void_p(), 100
    assert library(name)[create](ctypes.byref(handle), default_generator) == 0
    assert library(name)[destroy](handle) == 0


def test_versions():
    handle, version = ctypes.c_void_p(), ctypes.c_int()
    library("cusparse").cusparseCreate(ctypes.byref(handle))
    for name, before in [("cufft", []), ("curand", []), ("cusolver", []), ("cupti", []), ("cusparse", [handle])]:
        version.value = 0
        assert library(name)[f"{name}GetVersion"](*before, ctypes.byref(version)) == 0
        assert version.value > 10000, name
    assert torch.backends.cudnn.version() >= 90000
    assert torch.cuda.nccl.version() >= (2, 27)

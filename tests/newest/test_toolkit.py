"""Programs from the newest CUDA toolkit on PyPI. `make test-newest` installs it beside the wheel."""

import os
import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
MAJOR, MINOR = map(int, version("nvidia-cuda-runtime").split(".")[:2])

NEWER_CALL = r"""
#include <cstdio>
__global__ void greet() { printf("kernel\n"); }
int main() {
  greet<<<1, 1>>>();
  const int status = cudaDeviceSynchronize();
  int release = 0;
  unsigned id = 0;
  cudaGraph_t graph;
  cudaRuntimeGetVersion(&release);
  cudaGraphCreate(&graph, 0);
  printf("%d %d %d\n", status, release, cudaGraphGetId(graph, &id));
}
"""


def warpglass(*arguments, **variables):
    command = [sys.executable, "-m", "warpglass", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | variables)


@pytest.mark.parametrize(
    "flags",
    [["-arch=sm_90", "-Xlinker=-s"], ["-arch=sm_90", "-cudart=shared"], ["-gencode=arch=compute_90,code=compute_90"]],
    ids=["stripped", "shared", "ptx"],
)
def test_a_program_runs_without_its_toolkits_archive(tmp_path, flags):
    """If only the stripped one fails, scripts/survey_cuda.py has not seen this release."""
    (tmp_path / "newer.cu").write_text(NEWER_CALL)
    built = warpglass("run", "nvcc", *flags, tmp_path / "newer.cu", "-o", tmp_path / "newer")
    assert built.returncode == 0, built.stderr
    done = warpglass("run", tmp_path / "newer", WARPGLASS_RUNTIME_ARCHIVES=":")
    assert (done.stdout, done.stderr) == (f"kernel\n0 {MAJOR * 1000 + MINOR * 10} 0\n", "")


def test_the_default_driver_is_as_new():
    shown = re.search(r"CUDA (?:UMD )?Version: (\d+)\.(\d+)", warpglass("run", "nvidia-smi").stdout)
    assert tuple(map(int, shown.groups())) >= (MAJOR, MINOR)


@pytest.mark.parametrize("gpu", ["t4", "h100", "rtx5090"])
def test_an_example_gives_its_bits(gpu):
    done = warpglass("run", "--gpu", gpu, ROOT / "examples/saxpy.cu")
    assert done.stdout == "of 1048576 results, 1048576 match one rounding and 709796 match two\n"

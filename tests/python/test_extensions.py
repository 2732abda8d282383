import importlib
import subprocess
import sys
from pathlib import Path

SOURCES = Path(__file__).parent / "extensions"


def test_pytorch_extension(tmp_path):
    import torch
    from torch.utils.cpp_extension import load

    load("scaling", [str(SOURCES / "scale.cu")], build_directory=str(tmp_path), is_python_module=False)
    x = torch.arange(1000.0)
    assert torch.equal(torch.ops.scaling.scale(x.cuda(), 0.3).cpu(), x * 0.3)


def test_pybind11_release_module(tmp_path, monkeypatch):
    import pybind11

    settings = [f"-Dpybind11_DIR={pybind11.get_cmake_dir()}", f"-DPython_EXECUTABLE={sys.executable}"]
    subprocess.run(["cmake", "-S", SOURCES, "-B", tmp_path, "-DCMAKE_BUILD_TYPE=Release", *settings], check=True)
    subprocess.run(["cmake", "--build", tmp_path], check=True)
    (module,) = tmp_path.glob("triangle*.so")
    assert "no symbols" in subprocess.run(["nm", module], capture_output=True, text=True).stderr
    monkeypatch.syspath_prepend(tmp_path)
    assert importlib.import_module("triangle").triangle(100) == 5050

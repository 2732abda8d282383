"""The hooks that every simulated Python loads, tried on mock frameworks. tests/python has the real ones."""

import json
import sys

from harness import InFolder, warpglass

OVERRUN = """
import ctypes, os
runtime, pointer = ctypes.CDLL("libcudart.so.13"), ctypes.c_void_p()
def überschreiben():
    runtime.cudaMemset(pointer, 0, ctypes.c_size_t(200))
if os.fork() == 0:
    runtime.cudaMalloc(ctypes.byref(pointer), ctypes.c_size_t(100))
    überschreiben()
    os._exit(0)
os.wait()
"""


class Hooks(InFolder):
    folder_suffix = " é€😀"

    def mock_torch(self, cuda, hip=None):
        self.write("torch/__init__.py", "from . import version")
        self.write("torch/version.py", f"__version__, cuda, hip = '2.1.0', {cuda!r}, {hip!r}")

    def python(self, code, **variables):
        return warpglass("run", sys.executable, "-Bc", code, PYTHONPATH=str(self.folder), **variables)

    def test_a_build_that_cannot_use_the_gpu_stops_the_run(self):
        for cuda, hip, words in ((None, None, "the CPU only"), ("11.8", None, "CUDA 11.8"), (None, "6.2", "ROCm")):
            self.mock_torch(cuda, hip)
            result = self.python("import torch; print('skipped')")
            self.assertEqual((result.returncode, result.stdout), (125, ""))
            self.assertIn(f"it is built for {words}", result.stderr)
            self.assertIn("pip install", result.stderr)

    def mock_jax(self, backends):
        self.write("jax/__init__.py", "from jax._src.xla_bridge import backends")
        self.write("jax/_src/__init__.py", "")
        self.write(
            "jax/_src/xla_bridge.py",
            "import os, types\n"
            "config = types.SimpleNamespace(jax_platforms=types.SimpleNamespace(value=os.getenv('JAX_PLATFORMS')))\n"
            f"def backends(): return {backends!r}",
        )

    def test_jax_never_falls_back_on_the_cpu_unasked(self):
        code = "import jax; print(*jax.backends())"
        self.mock_jax(["cpu", "cuda"])
        self.assertEqual(self.python(code).stdout, "cpu cuda\n")
        self.mock_jax(["cpu"])
        for asked in ({"JAX_PLATFORMS": "cpu"}, {"CUDA_VISIBLE_DEVICES": ""}, {"WARPGLASS_ALLOW_CPU_ONLY": "1"}):
            result = self.python(code, **asked)
            self.assertEqual((result.returncode, result.stdout), (0, "cpu\n"))
        result = self.python(code)
        self.assertEqual((result.returncode, result.stdout), (125, ""))
        self.assertIn("pip install 'jax[cuda13]'", result.stderr)
        self.write("jax_cuda13_plugin/__init__.py", "")
        self.assertIn("its CUDA plugin did not start", self.python(code).stderr)

    def test_a_cpu_build_can_be_allowed(self):
        self.mock_torch(None)
        result = self.python("import torch", WARPGLASS_ALLOW_CPU_ONLY="1")
        self.assertEqual((result.returncode, result.stderr), (0, ""))

    def test_a_supported_build_is_imported_as_usual(self):
        self.mock_torch("13.0")
        result = self.python("import torch; print(type(torch.__spec__.loader).__name__)")
        self.assertEqual((result.returncode, result.stdout, result.stderr), (0, "SourceFileLoader\n", ""))

    def test_a_missing_framework_is_still_missing(self):
        result = warpglass("run", sys.executable, "-Bc", "import sys; sys.path.clear(); import cupy")
        self.assertIn("No module named 'cupy'", result.stderr)

    def test_the_users_own_sitecustomize_runs(self):
        self.write("sitecustomize.py", "MARK = 'theirs'")
        self.assertEqual(self.python("import sitecustomize; print(sitecustomize.MARK)").stdout, "theirs\n")

    def test_check_gives_python_stacks_in_a_forked_child_too(self):
        program, report = self.write("overrun.py", OVERRUN), self.folder / "report.json"
        result = warpglass("check", "--json", report, sys.executable, program)
        (finding,) = json.loads(report.read_text())["findings"]
        self.assertEqual(finding["locations"], [{"file": str(program), "line": line} for line in (5, 7)])
        self.assertIn("überschreiben", result.stderr)

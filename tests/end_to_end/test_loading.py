"""Getting into a program, and which of its images runs."""

import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from harness import BUILD, HERE, NVCC, SANITIZED, build, target, warpglass

SQUARE = HERE / "square.cu"
RIGHT = "cudaSuccess 49 sm_90\n"


class Linking(unittest.TestCase):
    def test_every_way_to_link_the_runtime(self):
        real_runtime = Path(NVCC).resolve().parents[1] / "lib64"
        for flags in [
            [],
            ["-cudart=shared", f"-Xlinker=--disable-new-dtags,-rpath={real_runtime}"],
            ["-Xcompiler=-fno-pie", "-Xlinker=--gc-sections,-s", "-Xcompiler=-no-pie"],
            ["-Xcompiler=-fsanitize=address", "--default-stream=per-thread"],
        ]:
            with self.subTest(flags):
                if "-Xcompiler=-fsanitize=address" in flags and SANITIZED:
                    self.skipTest("a process has room for one sanitizer's runtime")
                done = warpglass("run", build(SQUARE, target(90), *flags))
                self.assertEqual((done.stdout, done.stderr, done.returncode), (RIGHT, "", 0))

    def test_a_stripped_library_runs_without_its_toolkit(self):
        library = build(SQUARE, target(90), "--shared", "-Xcompiler=-fPIC", "-Xlinker=-s")
        command = ["run", sys.executable, "-c", f"import ctypes; print(ctypes.CDLL('{library}').square(12))"]
        self.assertEqual(warpglass(*command, WARPGLASS_RUNTIME_ARCHIVES=":").stdout, "144\n")

    def test_a_process_that_never_touches_cuda_does_not_load_the_core(self):
        done = warpglass("run", "cat", "/proc/self/maps")
        self.assertIn("libwarpglass-audit", done.stdout)
        self.assertNotIn("libwarpglass-core", done.stdout)

    def test_an_installation_works_after_it_is_moved(self):
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run(["cmake", "--install", BUILD, "--prefix", f"{folder}/here"], check=True, capture_output=True)
            command = Path(shutil.move(f"{folder}/here", f"{folder}/over there")) / "bin" / "warpglass"
            self.assertEqual(warpglass("run", build(SQUARE, target(90)), command=command).stdout, RIGHT)
            self.assertIn("over there/lib", warpglass("run", "cat", "/proc/self/maps", command=command).stdout)


class Images(unittest.TestCase):
    def test_each_set_of_images_fares_as_on_the_card(self):
        no_image = "cudaErrorNoKernelImageForDevice"
        for flags, variables, expected in [
            ([target("90a")], {}, "cudaSuccess"),
            (["-arch=sm_75"], {}, "cudaSuccess"),
            (["-arch=sm_75"], {"CUDA_MODULE_LOADING": "EAGER"}, "cudaSuccess"),
            ([target("90a", "compute")], {}, "cudaSuccess"),
            (["-arch=sm_80", "-rdc=true"], {}, "cudaSuccess"),
            ([target(89)], {}, no_image),
            (["-arch=sm_100"], {}, no_image),
            ([target("90a", "compute")], {"CUDA_DISABLE_PTX_JIT": "1"}, "cudaErrorJitCompilationDisabled"),
            ([target(90)], {"CUDA_FORCE_PTX_JIT": "1"}, no_image),
            ([target(90)], {"CUDA_VISIBLE_DEVICES": ""}, "cudaErrorNoDevice"),
        ]:
            with self.subTest(flags, **variables):
                done = warpglass("run", "--gpu", "h100", build(SQUARE, *flags), **variables)
                self.assertEqual((done.returncode, done.stdout.split()[0]), (0, expected))
                self.assertEqual(
                    done.stderr.count("no image for"), expected not in ["cudaSuccess", "cudaErrorNoDevice"]
                )

    def test_without_a_choice_the_gpu_has_native_code(self):
        self.assertEqual(warpglass("run", build(SQUARE, "-arch=sm_75")).stdout, "cudaSuccess 49 sm_75\n")
        self.assertEqual(warpglass("run", build(SQUARE, target("90a", "compute"))).stdout, RIGHT)

    def test_the_jit_cache_obeys_its_variables(self):
        program = build(SQUARE, target("90a", "compute"))
        for variables, entries in [({}, 1), ({"CUDA_CACHE_DISABLE": "1"}, 0), ({"CUDA_CACHE_MAXSIZE": "100"}, 0)]:
            with tempfile.TemporaryDirectory() as folder:
                self.assertEqual(warpglass("run", program, CUDA_CACHE_PATH=folder, **variables).stdout, RIGHT)
                self.assertEqual(len(list(Path(folder).glob("*/*"))), entries)

    def test_a_corrupt_fat_binary_is_an_invalid_image(self):
        content = build(SQUARE, target(90)).read_bytes()
        header = b"\x50\xed\x55\xba\x01\x00\x10\x00"
        size_at = content.rindex(header) + len(header)
        with tempfile.TemporaryDirectory() as folder:
            program = Path(folder) / "corrupt"
            for size in [1 << 40, 100]:
                program.write_bytes(content[:size_at] + size.to_bytes(8, "little") + content[size_at + 8 :])
                program.chmod(0o755)
                done = warpglass("run", program)
                self.assertEqual(done.stdout.split()[0], "cudaErrorInvalidKernelImage")
                self.assertEqual(done.stderr.count("truncated or corrupt"), 1)

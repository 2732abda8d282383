"""Whole builds and CI jobs that ask for a GPU, and code from other compilers."""

import json
import os
import re
import shutil
import subprocess
import sys
import unittest

from harness import (
    BUILD,
    HERE,
    LIBRARIES,
    NVCC,
    ROOT,
    SANITIZED,
    THREAD_SANITIZED,
    WARPGLASS,
    InFolder,
    build,
    loads_early,
    target,
    warpglass,
)

SQUARE = HERE / "square.cu"


class Builds(InFolder):
    @unittest.skipIf(SANITIZED, "nvcc's compiler crashes under a sanitizer's runtime")
    def test_a_cmake_project_passes_until_its_kernel_is_broken(self):
        source, built = shutil.copytree(ROOT / "examples/project", self.folder / "project"), self.folder / "build"

        def step(*command):
            return warpglass("run", "--gpu", "rtx4090", *command, CUDACXX=NVCC, CMAKE_LIBRARY_PATH=str(LIBRARIES))

        for command in [["cmake", "-S", source, "-B", built], ["cmake", "--build", built, "--verbose"]]:
            done = step(*command)
            self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        self.assertIn("100% tests passed, 0 tests failed out of 2", step("ctest", "--test-dir", built, "-j2").stdout)
        elsewhere = warpglass("run", "--gpu", "t4", built / "scale_test")
        self.assertIn("only as sm_89", elsewhere.stderr)

        kernel = source / "scale.cu"
        kernel.write_text(kernel.read_text().replace("index < count", "index < count - 1"))
        self.assertEqual(step("cmake", "--build", built).returncode, 0)
        done = step("ctest", "--test-dir", built, "-j2")
        self.assertNotEqual(done.returncode, 0)
        self.assertIn("1 tests failed out of 2", done.stdout)

    def test_nvcc_takes_the_simulated_gpus_for_native(self):
        done = warpglass("run", "--devices", "t4,rtx5090", NVCC, "-arch=native", "--dryrun", SQUARE)
        self.assertEqual(set(re.findall(r"ptxas -arch=(\w+)", done.stderr)), {"sm_75", "sm_120"})

    @loads_early
    def test_a_program_and_its_library_each_have_a_static_runtime(self):
        library = build(SQUARE, target(90), "--shared", "-Xcompiler=-fPIC", "-Dsquare=square_elsewhere")
        (self.folder / "both.cpp").write_text(
            '#include <cstdio>\nextern "C" int square(int), square_elsewhere(int);\n'
            'static int printed = std::printf("%d\\n", square_elsewhere(3));\n'
        )
        program = self.folder / "both"
        subprocess.run(
            [NVCC, target(90), SQUARE, self.folder / "both.cpp", f"-Xlinker={library}", "-o", program], check=True
        )
        self.assertEqual(warpglass("run", program).stdout, "9\ncudaSuccess 49 sm_90\n")


class Compilers(InFolder):
    def answer_of(self, ptx):
        script = """if True:
            import sys
            from ctypes import *
            cuda = CDLL("libcuda.so.1")
            context, module, kernel, cell = (c_void_p() for _ in range(4))
            arguments = (c_void_p * 2)(addressof(cell), addressof(value := c_uint(42)))
            print(cuda.cuInit(0), cuda.cuCtxCreate_v2(byref(context), 0, 0),
                  cuda.cuModuleLoad(byref(module), sys.argv[1].encode()),
                  cuda.cuModuleGetFunction(byref(kernel), module, b"answer"), cuda.cuMemAllocManaged(byref(cell), 4, 1),
                  cuda.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, None, arguments, None), cuda.cuCtxSynchronize(),
                  c_uint.from_address(cell.value).value)
        """
        self.assertEqual(warpglass("run", sys.executable, "-c", script, ptx).stdout, "0 0 0 0 0 0 0 42\n")

    def test_ptx_from_clang(self):
        clang = shutil.which("clang") or shutil.which("clang-14") or self.skipTest("Clang is not installed")
        source = 'extern "C" __attribute__((global)) void answer(unsigned* cell, unsigned value) { *cell = value; }'
        flags = ["-xcuda", "--cuda-device-only", "--cuda-gpu-arch=sm_75", "-nocudainc", "-nocudalib", "-S", "-w"]
        flags += ["-Xclang", "-target-feature", "-Xclang", "+ptx63"]
        subprocess.run([clang, *flags, "-", "-o", self.folder / "answer.ptx"], input=source.encode(), check=True)
        self.answer_of(self.folder / "answer.ptx")

    @unittest.skipUnless(shutil.which("rustc"), "rustc is not installed")
    def test_ptx_from_rustc(self):
        flags = [
            "--target=nvptx64-nvidia-cuda",
            "-Ctarget-cpu=sm_75",
            "--crate-type=lib",
            "--emit=asm",
            "-O",
            "-Awarnings",
        ]
        command = ["rustc", *flags, HERE / "answer.rs", "-o", self.folder / "answer.ptx"]
        subprocess.run(command, env=os.environ | {"RUSTC_BOOTSTRAP": "1"}, check=True)
        self.answer_of(self.folder / "answer.ptx")


class Jobs(InFolder):
    def test_env_simulates_a_shell_whatever_its_values_hold(self):
        profile = self.folder / "it's $(false) a card.toml"
        shutil.copy(ROOT / "src/machine/gpus/profiles/t4.toml", profile)
        script = 'eval "$("$0" env --gpu "$1")" && nvidia-smi --query-gpu=compute_cap --format=csv,noheader && "$2"'
        done = subprocess.run(
            ["sh", "-c", script, WARPGLASS, profile, build(SQUARE, "-arch=sm_75")], capture_output=True
        )
        self.assertEqual(done.stdout, b"7.5\ncudaSuccess 49 sm_75\n")

    def test_doctor_names_what_is_missing_with_the_remedy(self):
        healthy = warpglass("doctor", "--json", "-")
        self.assertEqual((healthy.returncode, json.loads(healthy.stdout)["checks"][-1]["name"]), (0, "launch"))
        done = warpglass("doctor", "--json", self.folder / "report", WARPGLASS_NVDISASM="/nowhere")
        self.assertEqual(done.returncode, 1)
        self.assertIn("nvidia-cuda-nvdisasm", done.stdout)
        self.assertEqual(json.loads((self.folder / "report").read_text())["schema"], 1)

    def test_the_action_sets_a_job_up_from_the_archive_as_its_cache(self):
        subprocess.run(
            ["cpack", "--config", BUILD / "CPackConfig.cmake", "-B", self.folder], check=True, capture_output=True
        )
        (archive,) = self.folder.glob("*.tar.gz")
        shutil.unpack_archive(archive, self.folder)
        (self.folder / archive.name.removesuffix(".tar.gz")).rename(self.folder / "warpglass")
        files = {name: self.folder / name for name in ["GITHUB_OUTPUT", "GITHUB_ENV", "GITHUB_PATH"]}
        runner = os.environ | files | {"RUNNER_TEMP": self.folder}

        def action(step, **inputs):
            return subprocess.run([ROOT / "scripts/action", step], env=runner | inputs, capture_output=True).returncode

        self.assertEqual(action("key"), 0)
        self.assertRegex(files["GITHUB_OUTPUT"].read_text(), r"^key=warpglass-[0-9a-f]{64}\n$")
        self.assertEqual(action("install", INPUT_GPU="t4; true"), 2)
        self.assertEqual(action("install", INPUT_GPU="Tesla T4", INPUT_DEVICES="2"), 0)
        job = os.environ | dict(line.split("=", 1) for line in files["GITHUB_ENV"].read_text().splitlines())
        job["PATH"] = ":".join([*reversed(files["GITHUB_PATH"].read_text().splitlines()), job["PATH"]])
        later = subprocess.run(
            ["sh", "-c", 'nvidia-smi -L | wc -l; "$0"', build(SQUARE, "-arch=sm_75")], env=job, capture_output=True
        )
        self.assertEqual(later.stdout, b"2\ncudaSuccess 49 sm_75\n")


class Coverage(unittest.TestCase):
    @unittest.skipIf(THREAD_SANITIZED, "Python cannot load its runtime once it has started")
    def test_the_docs_have_the_table_that_the_build_gives(self):
        if "release 13.0" not in subprocess.check_output([NVCC, "--version"], text=True):
            self.skipTest("the table is of CUDA 13.0's headers")
        table = subprocess.check_output([sys.executable, "-B", ROOT / "scripts/api_coverage.py", BUILD], text=True)
        self.assertGreater(table.count("\n"), 10)
        self.assertIn(table, (ROOT / "docs/api.md").read_text())

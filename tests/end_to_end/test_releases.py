"""Every release of CUDA, those to come, and NVIDIA's closed libraries. What has not been released is a mock."""

import random
import re
import shutil
import subprocess
import sys

from harness import BUILD, LIBRARIES, ROOT, InFolder, warpglass

# What NVIDIA's own code does when it first needs the driver.
START_DRIVER = """
#define _GNU_SOURCE
#include <dlfcn.h>
static int start_driver(int release) {
  void *driver = dlopen("libcuda.so.1", RTLD_NOW), *found = 0;
  int (*look_up)(const char*, void**, int, long) = dlsym(driver, "cuGetProcAddress");
  int (*get_table)(void**, const char*) = dlsym(driver, "cuGetExportTable");
  if (release != 0) look_up("cuInit", &found, release, 0);
  return 1 + get_table(&found, "some table's name");
}
"""

USES_RUNTIME = """
#include <stdio.h>
int cudaGetDeviceCount(int*), cudaRuntimeGetVersion(int*), cudaFutureCall(void);
int cudaOwnHelper(void) { return 7; }
int main(int count, char** arguments) {
  int devices = 0;
  cudaGetDeviceCount(&devices);
  printf("%d %d\\n", devices, cudaOwnHelper());
  fflush(stdout);
  return count > 1 ? cudaFutureCall() : 0;
}
"""


class WithCompiler(InFolder):
    def compile(self, name, source, *flags):
        output = self.folder / name
        command = ["gcc", "-w", "-xc", "-", "-xnone", "-o", output, f"-Wl,-rpath={self.folder}", *flags]
        subprocess.run(command, input=source, text=True, check=True)
        return output

    def library(self, name, source, *flags):
        return self.compile(name, source, "-shared", "-fPIC", f"-Wl,-soname={name}", *flags)

    def python(self, code, **variables):
        return warpglass("run", sys.executable, "-c", f"from ctypes import *\n{code}", **variables)

    def assert_stops(self, done, *words):
        self.assertEqual(done.returncode, 125, done.stderr)
        for word in words:
            self.assertIn(word, done.stderr)


class StaticRuntimes(WithCompiler):
    def mock_runtime(self, release, added=(), dropped=()):
        """An archive with the two runs of entry points that a runtime has, in lengths that no release had."""
        symbols = re.findall(r"\((\w+)\)", (BUILD / "generated/inject/runtime_symbols.inc").read_text())
        symbols = [name for name in symbols if name not in dropped]
        symbols[200:200] = added
        lengths = random.Random(release)
        source = START_DRIVER + "void imports(void) { shm_open(); mkfifo(); }\n"
        for index, name in enumerate(symbols):
            if index == 16:
                source += 'void internals(void) { asm(".fill 100000, 1, 0x90"); }\n'
            filling = f'asm(".fill {lengths.randrange(100, 700)}, 1, 0x90")'
            source += f"int {name}(void) {{ {filling}; return start_driver({release}); }}\n"
        archive = self.folder / "libcudart_static.a"
        subprocess.run(["ar", "rcs", archive, self.compile("runtime.o", source, "-c", "-fPIC")], check=True)
        return archive

    def next_runtime(self):
        return self.mock_runtime(13060, ["cudaFutureCall"], ["cudaGetDeviceProperties_v2", "cudaSetDoubleForHost"])

    def test_a_released_runtime_needs_no_toolkit(self):
        released = next((ROOT / ".deps/cuda12").rglob("libcudart.so.12"))
        renamed = shutil.copy(released, self.folder / "libwheel.so")
        code = f"""
runtime, version, pointer = CDLL('{renamed}'), c_int(), c_void_p()
print(runtime.cudaRuntimeGetVersion(byref(version)), version.value, runtime.cudaMalloc(byref(pointer), 8))"""
        done = self.python(code, WARPGLASS_RUNTIME_ARCHIVES=":")
        self.assertEqual((done.stdout, done.stderr), ("0 12080 0\n", ""))

    def test_the_next_release_is_found_by_its_symbols(self):
        program = self.compile("program", USES_RUNTIME, self.next_runtime())
        self.assertEqual(warpglass("run", program).stdout, "1 7\n")
        self.assert_stops(warpglass("run", program, "call it"), "the API call cudaFutureCall is not modelled")

    def test_stripped_it_is_found_with_its_archive_as_the_remedy_says(self):
        archive = self.next_runtime()
        program = self.compile("program", USES_RUNTIME, archive, "-s")
        done = warpglass("run", program)
        self.assert_stops(done, str(program), "CUDA 13.6", "pip install", "WARPGLASS_RUNTIME_ARCHIVES")
        self.assertNotIn("rebuild", done.stderr)
        self.assertEqual(warpglass("run", program, WARPGLASS_RUNTIME_ARCHIVES=str(archive)).stdout, "1 7\n")

    def test_cuda_11_is_refused_by_name(self):
        archive = self.mock_runtime(11080, ["cudaFutureCall"], ["cudaGetDeviceProperties_v2"])
        for flags in ([], ["-s"]):
            done = warpglass("run", self.compile("program", USES_RUNTIME, archive, *flags))
            self.assert_stops(done, "the program uses CUDA 11 (", "CUDA 12 or 13")
        shared = self.library("libcudart.so.11.0", START_DRIVER + "int cudaFree(void) { return start_driver(0); }")
        self.assertEqual(self.python(f"CDLL('{shared}')").returncode, 0)
        self.assert_stops(self.python(f"CDLL('{shared}').cudaFree(0)"), "the program uses CUDA 11 (")

    def test_trampolines_with_the_runtimes_names_are_left_alone(self):
        symbols = re.findall(r"\((\w+)\)", (BUILD / "generated/inject/runtime_symbols.inc").read_text())
        source = "void imports(void) { shm_open(); mkfifo(); }\n"
        source += "".join(f"int {name}(void) {{ return 42; }}\n" for name in symbols)
        self.assertEqual(self.python(f"print(CDLL('{self.library('libx.so', source)}').cudaFree(0))").stdout, "42\n")


class Symbols(WithCompiler):
    def test_those_of_later_releases_exist(self):
        code = """
print(hasattr(CDLL('libcudart.so.13'), 'cudaGraphGetId'), hasattr(CDLL('libcuda.so.1'), 'cuGraphAddNode_v3'))
name = CDLL('libcudart.so.13').cudaGetErrorName
name.restype = c_char_p
print(name(917).decode())"""
        self.assertEqual(self.python(code).stdout, "True True\ncudaErrorStreamDetached\n")

    def test_an_unknown_import_stops_only_when_it_is_called(self):
        versions = self.folder / "versions"
        for soname, symbol in [("libcudart.so.13", "cudaFutureCall"), ("libcuda.so.1", "cuFutureCall")]:
            versions.write_text(f"{soname if 'cudart' in soname else ''} {{ global: *; }};")
            library = self.library(soname, f"int {symbol}(void) {{ return 0; }}", f"-Wl,--version-script={versions}")
            source = f"int main(int count) {{ return count > 1 ? {symbol}() : 0; }}"
            for flags in (["-Wl,-z,now"], ["-Wl,-z,lazy"], ["-fno-plt"], ["-no-pie", "-fno-pie"]):
                with self.subTest(symbol, flags=flags):
                    program = self.compile("program", source, library, *flags)
                    self.assertEqual(warpglass("run", program).returncode, 0)
                    self.assert_stops(warpglass("run", program, "call it"), f"the API call {symbol} is not modelled")

    def test_a_function_that_only_looks_like_cudas_is_still_called(self):
        helper = self.library("libhelper.so", "double cuScale(double x, int n, double y) { return x * n + y; }")
        source = "double cuScale(double, int, double); int use(void) { cuInit(0); return cuScale(1.5, 4, 3); }"
        user = self.library("libuser.so", source, helper, f"-L{LIBRARIES}", "-lcuda")
        self.assertEqual(self.python(f"print(CDLL('{user}').use())").stdout, "9\n")

    def test_lookup_by_version(self):
        code = """
driver = CDLL('libcuda.so.1')
def look_up(name, version):
    address, found = c_void_p(), c_int()
    print(driver.cuGetProcAddress_v2(name, byref(address), version, 0, byref(found)), found.value, flush=True)
    return address.value
look_up(b'cuProfilerStart', 4000)
look_up(b'cuGraphGetId', 13000)
look_up(b'cuGraphGetId', 13010)
look_up(b'cuFutureCall', 13000)
look_up(b'cuInit', 99000)
look_up(b'cuOtherFutureCall', 13090)
CFUNCTYPE(c_int)(look_up(b'cuFutureCall', 13090))()"""
        done = self.python(code)
        self.assertEqual(done.stdout.splitlines(), ["0 0", "0 2", "0 0", "0 1", "1 0", "0 0", "0 0"])
        self.assert_stops(done, "the API call cuFutureCall is not modelled")

    def test_the_drivers_log_takes_callbacks(self):
        code = """
driver, handle, callback = CDLL('libcuda.so.1'), c_void_p(), CFUNCTYPE(None)(print)
print(driver.cuLogsRegisterCallback(callback, None, byref(handle)), driver.cuLogsRegisterCallback(None, None, None))
print(driver.cuLogsUnregisterCallback(handle), driver.cuLogsUnregisterCallback(handle))"""
        self.assertEqual(self.python(code).stdout, "0 1\n0 1\n")


class ClosedLibraries(WithCompiler):
    def program(self):
        needs_gpu = ("Create", "Destroy", "SetStream", "GetStream", "ConvolutionForward")
        source = START_DRIVER + "".join(f"int cudnn{name}(void) {{ return start_driver(0); }}\n" for name in needs_gpu)
        source += "int cudnnGetVersion(void) { return 91900; }\n"
        source += "int cudnnSetTensorDescriptor(int* tensor, double size) { *tensor = size; return 0; }\n"
        main = """
#include <stdio.h>
int cudnnSetTensorDescriptor(int*, double);
int main(int count) {
  void *handle = 0, *other = 0, *stream = 0;
  int tensor = 0, errors = cudnnCreate(&handle) + cudnnCreate(&other) + cudnnSetStream(handle, (void*)2);
  errors += cudnnGetStream(handle, &stream) + cudnnSetTensorDescriptor(&tensor, 5) + cudnnDestroy(other);
  printf("%d %d %d %p %d\\n", errors, handle != other, cudnnGetVersion(), stream, tensor);
  fflush(stdout);
  return count > 1 ? cudnnConvolutionForward(handle) : cudnnDestroy(handle);
}"""
        return self.compile("program", main, self.library("libcudnn.so.9", source))

    def test_a_version_and_a_handle_are_given(self):
        done = warpglass("run", self.program())
        self.assertEqual((done.stdout, done.stderr, done.returncode), ("0 1 91900 0x2 5\n", "", 0))

    def test_computing_stops_in_words_for_this_program(self):
        done = warpglass("run", self.program(), "compute")
        self.assert_stops(done, "the program uses cuDNN (cudnnConvolutionForward)")
        self.assertNotIn("torch", done.stderr.lower())

"""What each release of the driver takes, and that `run` and `audit` agree on it."""

import subprocess
import sys

from harness import NVCC, InFolder, warpglass

# Loads each file, and prints the driver's version and each status.
LOADER = """if True:
    import ctypes, sys
    cuda, version, handle = ctypes.CDLL("libcuda.so.1"), ctypes.c_int(), ctypes.byref(ctypes.c_void_p())
    cuda.cuInit(0)
    cuda.cuCtxCreate_v2(handle, 0, 0)
    cuda.cuDriverGetVersion(ctypes.byref(version))
    print(version.value, *(cuda.cuModuleLoadData(handle, open(path, "rb").read()) for path in sys.argv[1:]))
"""

LINKER = """if True:
    import ctypes, sys
    cuda, link, cubin = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p(), ctypes.c_void_p()
    handle, ptx = ctypes.byref(ctypes.c_void_p()), open(sys.argv[1], "rb").read()
    cuda.cuInit(0)
    cuda.cuCtxCreate_v2(handle, 0, 0)
    cuda.cuLinkCreate_v2(0, None, None, ctypes.byref(link))
    cuda.cuLinkAddData_v2(link, 1, ptx, ctypes.c_size_t(len(ptx) + 1), None, 0, None, None)
    print(cuda.cuLinkComplete(link, ctypes.byref(cubin), None), cuda.cuModuleLoadData(handle, cubin))
"""


class Drivers(InFolder):
    def ptx(self, version, body="ret;"):
        text = f".version {version}\n.target sm_75\n.address_size 64\n.visible .entry k() {{ {body} }}\n"
        return self.write(f"{version}.ptx", text)

    def load(self, driver, *paths):
        options = ["--driver", driver] if driver else []
        return warpglass("run", "--gpu", "h100", *options, sys.executable, "-c", LOADER, *paths)

    def test_the_default_driver_is_the_newest_and_takes_its_ptx_whatever_ptxas_there_is(self):
        self.assertEqual(self.load(None, self.ptx("9.5"), self.ptx("42.0")).stdout, "13050 0 222\n")

    def test_run_and_audit_draw_the_same_line(self):
        for driver, cuda, last, refused in [
            ("525", 12000, "8.0", "8.1"),
            ("610", 13030, "9.3", "9.4"),
            ("13.4", 13040, "9.4", "9.5"),
            ("700", 13050, "9.5", "9.6"),
            ("13.6", 13060, "9.6", "9.7"),
        ]:
            with self.subTest(driver):
                files = self.ptx(last), self.ptx(refused)
                self.assertEqual(self.load(driver, *files).stdout, f"{cuda} 0 222\n")
                statuses = [warpglass("audit", "--gpu", "h100", "--driver", driver, file).returncode for file in files]
                self.assertEqual(statuses, [0, 1])

    def test_a_driver_newer_than_any_known_is_given_by_its_cuda_version(self):
        self.assertIn("nvidia-smi shows, as 13.6", self.load("700", self.ptx("9.6")).stderr)

    def test_an_older_driver_refuses_a_newer_cubin_but_not_what_it_linked(self):
        cubin = self.folder / "k.cubin"
        subprocess.run([NVCC, "-cubin", "-arch=sm_90", self.ptx("8.0"), "-o", cubin], check=True)
        done = self.load("575", cubin)
        self.assertEqual(done.stdout, "12090 200\n")
        self.assertIn("driver 580 or later", done.stderr)
        self.assertEqual(warpglass("audit", "--gpu", "h100", "--driver", "575", cubin).returncode, 1)
        linked = warpglass("run", "--driver", "575", sys.executable, "-c", LINKER, self.ptx("8.0"))
        self.assertEqual(linked.stdout, "0 0\n")

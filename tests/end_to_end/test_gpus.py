"""Each GPU gives its own answers, and runs its own code."""

import json
import sys
import unittest

from harness import HERE, ROOT, build, target, warpglass

# What it prints follows from the machine, not from the model of GPU.
OF_THE_MACHINE = {"attribute 33", "attribute 34", "GetPcieReplayCounter"}
# The card answers these, or gives another error. Here they are "not supported".
UNSUPPORTED = {"GetDefaultEccMode", "GetPowerManagementMode", "GetGpuInstanceId", "GetFanSpeed_v2[0]", "field 9999"}

LINKS = """if True:
    import ctypes
    from ctypes import byref, c_int, c_void_p
    cuda, nvml, value = ctypes.CDLL("libcuda.so.1"), ctypes.CDLL("libnvidia-ml.so.1"), c_int()
    cuda.cuInit(0), nvml.nvmlInit_v2()
    first, second = c_void_p(), c_void_p()
    nvml.nvmlDeviceGetHandleByIndex_v2(0, byref(first)), nvml.nvmlDeviceGetHandleByIndex_v2(1, byref(second))
    def show(name, status):
        print(name, "error" if status else value.value)
    show("access", cuda.cuDeviceGetP2PAttribute(byref(value), 2, 0, 1))
    show("atomics", cuda.cuDeviceGetP2PAttribute(byref(value), 3, 0, 1))
    show("nvlink-status", nvml.nvmlDeviceGetP2PStatus(first, second, 2, byref(value)))
    show("link", nvml.nvmlDeviceGetNvLinkState(first, 11, byref(value)))
    show("rdma", cuda.cuDeviceGetAttribute(byref(value), 116, 0))
    show("fabric", cuda.cuDeviceGetAttribute(byref(value), 128, 0))
"""

LIMITS = """if True:
    import ctypes
    from ctypes import byref, c_size_t
    cuda, value = ctypes.CDLL("libcuda.so.1"), c_size_t()
    cuda.cuInit(0), cuda.cuCtxCreate_v2(byref(ctypes.c_void_p()), 0, 0)
    for limit, wanted in [(3, 4), (3, 100), (6, 4194304), (6, 4325377)]:
        print(cuda.cuCtxSetLimit(limit, c_size_t(wanted)), cuda.cuCtxGetLimit(byref(value), limit) or value.value)
"""


def answers_in(text):
    return dict(line.split(": status ") for line in text.splitlines())


def answers(gpu, *options):
    done = warpglass("run", "--gpu", gpu, *options, sys.executable, HERE / "card_answers.py")
    assert done.returncode == 0, done.stderr
    return answers_in(done.stdout)


def printed(script, *options):
    return warpglass("run", *options, sys.executable, "-c", script).stdout


class Answers(unittest.TestCase):
    def test_are_the_cards(self):
        card, ours = answers_in((HERE / "card_answers/h200.txt").read_text()), answers("h200", "--driver", "580")
        self.assertEqual(ours.keys(), card.keys())
        for question in card.keys() - OF_THE_MACHINE - UNSUPPORTED:
            self.assertEqual(ours[question], card[question], question)
        for question in UNSUPPORTED:
            self.assertEqual(ours[question].split()[-1], "3", question)

    def test_of_other_cards_are_as_posted(self):
        # From pantheongpu/pantheonsim's records of real cards, and from deviceQuery's logs.
        for gpu, expected in {
            "t4": {"limit 1": "0 1310720", "limit 3": "0 2", "limit 6": "215", "attribute 108": "0 0"},
            "a10g": {"limit 1": "0 3932160", "limit 6": "0 1179648", "attribute 109": "0 134213632"},
            "l40s": {"attribute 108": "0 69206016", "attribute 118": "0 0", "attribute 139": "0 649662686"},
            "rtxpro6000": {"attribute 108": "0 83886080", "MiB in all": "0 97887"},
            "orin": {"attribute 18": "0 1", "attribute 81": "0 167936", "MiB in all": "3"},
            "gh200": {"GetC2cModeInfoV": "0 1", "GetMigMode": "0 0 0", "MiB in all": "0 97871"},
            "rtx4090": {"GetBrand": "0 5", "GetMigMode": "3", "MiB in all": "0 24564"},
        }.items():
            ours = answers(gpu)
            self.assertEqual({question: ours[question] for question in expected}, expected, gpu)

    def test_an_attribute_exists_from_the_driver_that_added_it(self):
        script = """if True:
            import ctypes
            cuda, value = ctypes.CDLL("libcuda.so.1"), ctypes.c_int()
            cuda.cuInit(0)
            for attribute in [143, 148, 149, 150, 157, 161, 162]:
                print("none" if cuda.cuDeviceGetAttribute(ctypes.byref(value), attribute, 0) else value.value, end=" ")
        """
        self.assertEqual(printed(script, "--gpu", "h100"), "0 0 1 232448 132 0 none ")
        self.assertEqual(printed(script, "--gpu", "h100", "--driver", "13.1"), "0 0 " + "none " * 5)
        self.assertEqual(printed(script, "--gpu", "h100", "--driver", "12.6"), "none " * 7)

    def test_links(self):
        for gpu, expected in [
            ("h100", "access 1 atomics 1 nvlink-status 0 link 1 rdma 1 fabric 1"),
            ("h100-pcie", "access 1 atomics 0 nvlink-status 5 link error rdma 1 fabric 1"),
            ("t4", "access 1 atomics 0 nvlink-status 5 link error rdma 1 fabric 1"),
            ("rtx4090", "access 0 atomics 0 nvlink-status 5 link error rdma 0 fabric 0"),
        ]:
            self.assertEqual(" ".join(printed(LINKS, "--gpu", gpu, "--devices", 2).split()), expected, gpu)

    def test_limits(self):
        self.assertEqual(printed(LIMITS, "--gpu", "a10g"), "0 4\n1 4\n0 4325376\n1 4325376\n")
        self.assertTrue(printed(LIMITS, "--gpu", "h100").startswith("215 215\n215 215\n"))


class Code(unittest.TestCase):
    def test_a_program_gets_the_gpu_that_it_was_built_for(self):
        for architecture, name in [("103a", "B300"), ("121", "GB10"), ("86", "RTX 3090")]:
            done = warpglass("run", build(ROOT / "examples/mandelbrot.cu", target(architecture)))
            self.assertIn(name, done.stdout.splitlines()[-1], done.stderr)

    def test_jetsons_cubins_and_others_are_not_interchangeable(self):
        for architecture, gpu, fits in [(87, "orin", True), (87, "l4", False), (80, "orin", False), (80, "l4", True)]:
            with self.subTest(architecture=architecture, gpu=gpu):
                program = build(HERE / "audited.cu", target(architecture))
                (file,) = json.loads(warpglass("audit", "--gpu", gpu, "--json", "-", program).stdout)["files"]
                self.assertEqual(file["gpus"][gpu]["verdict"], "native" if fits else "fails")
                launch = warpglass("run", "--gpu", gpu, program).stdout.split()[0]
                self.assertEqual(launch, "cudaSuccess" if fits else "cudaErrorNoKernelImageForDevice")

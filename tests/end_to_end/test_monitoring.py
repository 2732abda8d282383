"""NVML and nvidia-smi answer what monitors ask, or say that it is not supported."""

import sys
import unittest
import xml.etree.ElementTree as ET

from harness import LIBRARIES, InFolder, warpglass

# Calls every function of the library, with a handle and room for results.
EVERY_CALL = """if True:
    import ctypes, re, sys
    nvml, device = ctypes.CDLL("libnvidia-ml.so.1"), ctypes.c_void_p()
    names = {name.decode() for name in re.findall(rb"\\0(nvml[A-Z]\\w+)(?=\\0)", open(sys.argv[1], "rb").read())}
    nvml.nvmlInit_v2()
    nvml.nvmlDeviceGetHandleByIndex_v2(0, ctypes.byref(device))
    for name in sorted(names):
        if not name.startswith(("nvmlShutdown", "nvmlErrorString")):
            first = device if re.match("nvmlDevice(?!GetCount|GetHandleBy)", name) else None
            print(name, getattr(nvml, name)(first, None, None, None, None, None))
"""

IN_USE = """if True:
    import ctypes, os
    from ctypes import byref, c_ulonglong, c_void_p
    cuda, nvml, device = ctypes.CDLL("libcuda.so.1"), ctypes.CDLL("libnvidia-ml.so.1"), c_void_p()
    nvml.nvmlInit_v2(), nvml.nvmlDeviceGetHandleByIndex_v2(1, byref(device))
    def show():
        count, process, memory = ctypes.c_uint(1), (c_ulonglong * 3)(), (c_ulonglong * 3)()
        nvml.nvmlDeviceGetComputeRunningProcesses_v3(device, byref(count), process)
        nvml.nvmlDeviceGetMemoryInfo(device, memory)
        print(count.value, process[0] & 0xFFFFFFFF == os.getpid(), process[1] >> 26, memory[1] + memory[2] == memory[0])
    show()
    cuda.cuInit(0), cuda.cuCtxCreate_v2(byref(c_void_p()), 0, 0), cuda.cuMemAlloc_v2(byref(c_void_p()), 64 << 20)
    show()
"""


def smi(*arguments, machine=("--gpu", "h100")):
    return warpglass("run", *machine, "nvidia-smi", *arguments)


class Nvml(unittest.TestCase):
    def test_no_call_stops_the_run(self):
        done = warpglass("run", sys.executable, "-c", EVERY_CALL, LIBRARIES / "libnvidia-ml.so.1")
        self.assertEqual(done.returncode, 0, done.stderr)
        statuses = dict(line.split() for line in done.stdout.splitlines())
        self.assertGreater(len(statuses), 350)
        for name in ["nvmlDeviceGetFanSpeed_v2", "nvmlDeviceSetPowerManagementLimit", "nvmlUnitGetCount"]:
            self.assertEqual(statuses[name], "3", name)
        # With nowhere to put an answer, no question succeeds.
        self.assertEqual([name for name, status in statuses.items() if status == "0" and "Init" not in name], [])

    def test_a_process_sees_its_own_use_of_a_card(self):
        done = warpglass("run", "--devices", "t4,h100", sys.executable, "-c", IN_USE, CUDA_VISIBLE_DEVICES="1")
        self.assertEqual(done.stdout, "0 False 0 True\n1 True 1 True\n")


class Smi(InFolder):
    def test_totals_are_those_that_cards_print(self):
        totals = {"h100": 81559, "a100": 81920, "l4": 23034, "rtx3090": 24576, "rtx4090": 24564, "rtx4060ti": 16380}
        totals |= {"t4": 15360, "a10g": 23028, "l40s": 46068, "b200": 183359, "b300": 275040, "dgx-spark": "[N/A]"}
        done = smi("--query-gpu=memory.total", "--format=csv,noheader,nounits", machine=("--devices", ",".join(totals)))
        self.assertEqual(done.stdout.split(), list(map(str, totals.values())))

    def test_every_field_that_it_lists_can_be_asked_for(self):
        names = smi("--help-query-gpu").stdout.split()
        self.assertGreater(len(names), 250)
        values = smi(f"--query-gpu={','.join(names)}", "--format=csv,noheader").stdout.strip().split(", ")
        answers = dict(zip(names, values, strict=True))
        for name, value in [
            ("clocks.applications.graphics", "1980 MHz"),
            ("clocks_throttle_reasons.active", "0x0000000000000000"),
            ("power.limit", "700.00 W"),
            ("pci.device_id", "0x233010DE"),
            ("temperature.gpu", "[N/A]"),
        ]:
            self.assertEqual(answers[name], value)

    def test_the_summary_names_the_versions_as_the_chosen_driver_does(self):
        self.assertRegex(smi().stdout, r"(?s)Driver Version: 620.00 +CUDA Version: 13.5 .*0MiB /  81559MiB")
        self.assertRegex(smi(machine=("--driver", "610")).stdout, r"KMD Version: 610.00 +CUDA UMD Version: 13.3")
        self.assertEqual({len(line) for line in smi().stdout.splitlines() if line[:1] in ("|", "+")}, {91})

    def test_details_in_text_and_xml(self):
        memory = smi("-q", "-d", "MEMORY").stdout
        self.assertRegex(memory, r"FB Memory Usage\n +Total +: 81559 MiB\n +Reserved +: 480 MiB\n")
        self.assertNotIn("Product Name", memory)
        self.assertEqual(smi("-q", "-d", "COLOUR").returncode, 2)
        profile = self.write("odd.toml", 'base = "l4"\nname = "<a> & b"\n')
        log = ET.fromstring(smi("-q", "-x", machine=("--gpu", profile)).stdout)
        self.assertEqual(log.findtext("gpu/product_name"), "<a> & b")
        self.assertEqual(log.findtext("gpu/pci/pci_gpu_link_info/link_widths/max_link_width"), "16x")

    def test_links(self):
        machine = ("--devices", "a100,a100,t4")
        self.assertIn("GPU0\t X \tNV12\tPHB\t", smi("topo", "-m", machine=machine).stdout)
        self.assertIn("GPU1\tOK\t X \tNS\n", smi("topo", "-p2p", "n", machine=machine).stdout)
        self.assertEqual(smi("nvlink", "-s", machine=machine).stdout.count("Link"), 24)

    def test_no_process_is_listed(self):
        done = smi("--query-compute-apps=pid,used_memory", "--format=csv")
        self.assertEqual((done.returncode, done.stdout), (0, "pid, used_gpu_memory [MiB]\n"))

    def test_a_loop_has_one_header(self):
        done = warpglass("run", "sh", "-c", "nvidia-smi --query-gpu=index --format=csv -lms 1 | head -n 3")
        self.assertEqual(done.stdout, "index\n0\n0\n")

    def test_anything_else_is_not_supported_and_the_run_goes_on(self):
        for arguments in ["-lgc 1000", "dmon", "topo -c 0", "-pm 1"]:
            done = warpglass("run", "sh", "-c", f"nvidia-smi {arguments}; echo $?")
            self.assertEqual(done.returncode, 0)
            self.assertRegex(done.stdout, r"is not supported.*\n3\n")

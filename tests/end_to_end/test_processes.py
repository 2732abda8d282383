"""Several devices, older drivers and runtimes, and processes with an unusual life."""

import shutil
import subprocess
import sys
import unittest
from pathlib import Path

from harness import BUILD, HERE, LIBRARIES, NVCC, ROOT, SANITIZED, build, target, warpglass


def program():
    return build(HERE / "processes.cu", target(90), target(75), "-lcuda")


def run(scenario, *options, **variables):
    """What the scenario printed, as the value or code that ends each line."""
    done = warpglass("run", "--gpu", "h100", *options, program(), scenario, **variables)
    assert done.returncode == 0, done.stderr
    return [line.replace(" = ", ": ").rpartition(": ")[2] for line in done.stdout.splitlines()]


class Devices(unittest.TestCase):
    def test_a_list_of_gpus_and_which_are_visible(self):
        machine = ["run", "--devices", "h100,t4,h100", program(), "list"]
        uuids = warpglass(*machine[:3], "nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader").stdout.split()
        for visible, expected in [
            ("0,1,2", "cudaSuccess sm_90@1 sm_75@2 sm_90@3"),
            ("2,1", "cudaSuccess sm_90@3 sm_75@2"),
            ("1,7,0", "cudaSuccess sm_75@2"),
            (uuids[2][:12], "cudaSuccess sm_90@3"),
            ("-1", "cudaErrorNoDevice"),
            ("0,0", "cudaErrorInvalidDevice"),
        ]:
            with self.subTest(visible):
                self.assertEqual(warpglass(*machine, CUDA_VISIBLE_DEVICES=visible).stdout, f"{expected} 13050\n")

    def test_a_kernel_reaches_a_peer_only_while_access_is_enabled(self):
        self.assertEqual(
            run("peers", "--devices", 2),
            [
                "cudaSuccess",
                "cudaErrorPeerAccessAlreadyEnabled",
                "cudaSuccess",
                "42",
                "cudaSuccess",
                "cudaErrorIllegalAddress",
                "42",
            ],
        )

    def test_different_models_are_no_peers(self):
        done = warpglass("run", "--devices", "h100,t4", program(), "peers")
        self.assertIn("cudaErrorPeerAccessUnsupported", done.stdout.splitlines()[0])

    def test_a_fault_on_one_device_leaves_no_other_waiting(self):
        self.assertEqual(run("fault_elsewhere", "--devices", 2), ["cudaSuccess"])

    def test_managed_variables_are_shared_and_others_are_not(self):
        self.assertEqual(run("variables", "--devices", 2), ["6 2", "7 2", "8 3"])

    def test_each_device_has_its_own_capacity(self):
        self.assertEqual(run("capacity", "--devices", 2), ["cudaErrorMemoryAllocation", "1", "1"])

    def test_a_graph_spans_two_devices_and_goes_with_either(self):
        self.assertEqual(
            run("graph_across", "--devices", 2), ["cudaErrorInvalidResourceHandle", "12341234", "cudaErrorInvalidValue"]
        )

    def test_nvml_and_nvidia_smi_describe_the_same_machine(self):
        script = """if True:
            import ctypes
            nvml, device, text = ctypes.CDLL("libnvidia-ml.so.1"), ctypes.c_void_p(), ctypes.create_string_buffer(96)
            assert nvml.nvmlDeviceGetHandleByIndex_v2(1, ctypes.byref(device)) == 1
            assert nvml.nvmlInit_v2() == 0
            assert nvml.nvmlDeviceGetHandleByIndex_v2(2, ctypes.byref(device)) == 2
            assert nvml.nvmlDeviceGetHandleByIndex_v2(1, ctypes.byref(device)) == 0
            assert nvml.nvmlDeviceGetName(device, text, 2) == 7
            assert nvml.nvmlDeviceGetTemperature(device, 0, text) == 3
            memory = (ctypes.c_uint64 * 3)()
            nvml.nvmlDeviceGetMemoryInfo(device, memory)
            driver = lambda _, *rest: nvml.nvmlSystemGetDriverVersion(*rest)
            for ask in [nvml.nvmlDeviceGetName, nvml.nvmlDeviceGetUUID, driver]:
                ask(device, text, 96)
                print(text.value.decode(), end=", ")
            print(memory[0] >> 20)
        """
        machine = ["run", "--devices", "h100,t4", "--driver", "550"]
        query = [
            "nvidia-smi",
            "-i",
            1,
            "--query-gpu=name,uuid,driver_version,memory.total",
            "--format=csv,noheader,nounits",
        ]
        expected = warpglass(*machine, *query).stdout
        self.assertRegex(expected, r"^Tesla T4, GPU-[-0-9a-f]{36}, 550\.")
        self.assertEqual(warpglass(*machine, sys.executable, "-c", script, CUDA_VISIBLE_DEVICES="0").stdout, expected)
        self.assertRegex(
            warpglass(*machine, "nvidia-smi", "-L").stdout, r"^GPU 0: NVIDIA H100.*\nGPU 1: Tesla T4 \(UUID"
        )
        self.assertEqual(warpglass(*machine, "nvidia-smi", "--query-gpu=colour", "--format=csv").returncode, 2)


class Releases(unittest.TestCase):
    def test_an_older_driver_refuses_this_runtime_and_says_why(self):
        done = warpglass("run", "--driver", "12.4", program(), "list")
        self.assertEqual(done.stdout, "cudaErrorInsufficientDriver 12040\n")
        self.assertIn("driver 580 or later", done.stderr)

    def test_an_older_driver_refuses_newer_ptx(self):
        script = """if True:
            import ctypes
            cuda, handle = ctypes.CDLL("libcuda.so.1"), ctypes.byref(ctypes.c_void_p())
            cuda.cuInit(0)
            cuda.cuCtxCreate_v2(handle, 0, 0)
            for version in [b"8.4", b"8.5"]:
                ptx = b"//\\n.version %s\\n.target sm_75\\n.entry k() { ret; }" % version
                print(cuda.cuModuleLoadData(handle, ptx))
        """
        self.assertEqual(warpglass("run", sys.executable, "-c", script).stdout, "0\n0\n")
        done = warpglass("run", "--driver", "550", sys.executable, "-c", script)
        self.assertEqual(done.stdout, "0\n222\n")
        self.assertIn("driver 555 or later", done.stderr)

    def test_cuda_12_prints_what_the_card_printed(self):
        runtime, older = ROOT / ".deps/cuda12/nvidia/cuda_runtime", BUILD / "tests" / "cuda12"
        # The package lacks the compiler's own headers, which have not changed.
        headers = [f"-I{runtime}/include", f"-idirafter{Path(NVCC).resolve().parents[1]}/include"]
        libraries = [runtime / "lib/libcudart.so.12", LIBRARIES / "libcuda.so", f"-Wl,-rpath={runtime}/lib"]
        subprocess.run(
            ["g++", "-w", *headers, "-xc++", HERE / "cuda12.cu", "-xnone", *libraries, "-o", older], check=True
        )
        for driver in ["580", "525"]:
            self.assertEqual(warpglass("run", "--driver", driver, older).stdout, (HERE / "cuda12.txt").read_text())
        self.assertIn("status: 35", warpglass("run", "--gpu", "a100", "--driver", "470", older).stdout)


class Properties(unittest.TestCase):
    def test_random_graphs_run_each_node_once_after_its_dependencies(self):
        for threads in [1, 4]:
            self.assertEqual(run("random_graphs", "--threads", threads), ["0"])

    def test_a_pool_never_hands_out_memory_that_is_in_use(self):
        self.assertEqual(run("random_pool", "--threads", 3), ["0"])

    @unittest.skipIf(SANITIZED, "a sanitizer's own mappings lie where handles point")
    def test_stale_and_wild_handles_are_refused(self):
        self.assertEqual(run("stale_handles"), ["0"])


class Lives(unittest.TestCase):
    def test_eight_threads_share_streams(self):
        self.assertEqual(run("threads"), ["800", "400"])

    def test_children_that_fork_before_cuda_starts_each_get_a_gpu(self):
        self.assertEqual(run("fork_first"), ["6", "8"])

    def test_static_constructors_and_destructors_may_call_cuda(self):
        self.assertEqual(run("lifelong", LIFELONG="1"), ["123", "cudaSuccess"])

    @unittest.skipUnless(shutil.which("gdb"), "gdb is not installed")
    @unittest.skipIf(SANITIZED, "gdb does not start under a sanitizer's runtime")
    def test_gdb_stops_at_an_entry_point_and_goes_on(self):
        steps = ["break cudaMalloc", "run", "backtrace", "delete", "continue"]
        gdb = ["gdb", "-nx", "-batch", *(f"-ex={step}" for step in steps), "--args", program(), "threads"]
        output = warpglass("run", *gdb).stdout
        self.assertRegex(output, r"(?s)Breakpoint 1, .*zeroed_on.*called = 400.*exited normally")

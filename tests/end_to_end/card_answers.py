"""Asks CUDA and NVML what the first GPU is like. card_answers/ has what real cards printed, with driver 580."""

import ctypes
import os
from ctypes import byref, c_int, c_size_t, c_uint, c_void_p

cuda, nvml = ctypes.CDLL("libcuda.so.1"), ctypes.CDLL("libnvidia-ml.so.1")
device = c_void_p()


def show(question, status, *values):
    print(f"{question}: status {status}", *(values if status == 0 else []))


def ask_cuda():
    for attribute in range(1, 150):
        value = c_int()
        show(f"attribute {attribute}", cuda.cuDeviceGetAttribute(byref(value), attribute, 0), value.value)
    for name, number in {"u8": 1, "u16": 2, "u32": 3, "f16": 16}.items():
        for channels in [1, 2, 4]:
            width = c_size_t()
            status = cuda.cuDeviceGetTexture1DLinearMaxWidth(byref(width), number, channels, 0)
            show(f"linear texture of {channels} x {name}", status, width.value)
    for limit in range(7):
        value = c_size_t()
        show(f"limit {limit}", cuda.cuCtxGetLimit(byref(value), limit), value.value)


def ask(name, *inputs, outputs=1, words=1, start=0):
    """Each output has room for any of NVML's structs, and begins with `start`: a version or a capacity."""
    rooms = [(c_uint * 1024)(start) for _ in range(outputs)]
    status = getattr(nvml, f"nvmlDevice{name}")(device, *inputs, *rooms)
    show(f"{name}{list(inputs) or ''}", status, *(word for room in rooms for word in room[:words]))


def ask_nvml():
    one_word = """GetArchitecture GetBrand GetBusType GetComputeMode GetCurrPcieLinkGeneration GetCurrPcieLinkWidth
        GetDefaultEccMode GetDisplayActive GetEnforcedPowerLimit GetGpuMaxPcieLinkGeneration GetIndex
        GetMaxMigDeviceCount GetMaxPcieLinkGeneration GetMaxPcieLinkWidth GetMemoryBusWidth GetMultiGpuBoard
        GetNumFans GetNumGpuCores GetNumaNodeId GetPcieLinkMaxSpeed GetPcieSpeed GetPcieReplayCounter
        GetPersistenceMode GetPowerManagementDefaultLimit GetPowerManagementLimit GetPowerManagementMode
        GetAccountingMode GetFanSpeed GetGpuInstanceId IsMigDeviceHandle GetC2cModeInfoV"""
    for name in one_word.split():
        ask(name)
    for name in ["GetCudaComputeCapability", "GetDriverModel", "GetEccMode", "GetMigMode", "GetEncoderUtilization"]:
        ask(name, outputs=2)
    for clock in range(3):
        for name in ["GetMaxClockInfo", "GetApplicationsClock", "GetDefaultApplicationsClock"]:
            ask(name, clock)
    ask("GetMaxClockInfo", 9)
    ask("GetClock", 1, 1)
    ask("GetFanSpeed_v2", 0)
    ask("GetNvLinkState", 0)
    ask("GetNvLinkState", 99)
    ask("GetNvLinkRemoteDeviceType", 0)
    ask("GetMigDeviceHandleByIndex", 0)
    ask("GetTotalEccErrors", 0, 0)
    ask("GetGpuFabricInfoV", words=0, start=0x2000024)
    ask("GetGraphicsRunningProcesses_v3", outputs=2, words=0)
    ask("GetMPSComputeRunningProcesses_v3", outputs=2, words=0)
    ask("GetMemoryInfo_v2", words=0, start=7)

    memory = (ctypes.c_ulonglong * 5)(0x2000028)
    show("MiB in all", nvml.nvmlDeviceGetMemoryInfo_v2(device, memory), memory[1] >> 20)
    reserved, used = memory[2], memory[4]
    show("total is reserved, free and used", 0, memory[1] == reserved + memory[3] + used)
    show("the older call counts reserved as used", nvml.nvmlDeviceGetMemoryInfo(device, memory), memory[2] > used)
    for name in ["GetPciInfo", "GetPciInfo_v2", "GetPciInfo_v3"]:
        pci = (c_uint * 32)()
        show(name, getattr(nvml, f"nvmlDevice{name}")(device, pci), hex(pci[7]))
    for kind in range(5):
        status = c_uint()
        show(f"P2P with itself {kind}", nvml.nvmlDeviceGetP2PStatus(device, device, kind, byref(status)), status.value)
    for field in [1, 91, 9999]:
        value = (c_uint * 10)(field)
        status = nvml.nvmlDeviceGetFieldValues(device, 1, value)
        show(f"field {field}", status, value[7], *([value[6], value[8]] if value[7] == 0 else []))
    count = c_uint()
    status = nvml.nvmlDeviceGetComputeRunningProcesses_v3(device, byref(count), None)
    show("processes, with no room", status)
    processes, count = (c_uint * 600)(), c_uint(100)
    status = nvml.nvmlDeviceGetComputeRunningProcesses_v3(device, byref(count), processes)
    show("processes", status, count.value, processes[4], processes[5])
    show("the process is this one", 0, processes[0] == os.getpid())
    show("a wild handle", nvml.nvmlDeviceGetFanSpeed_v2(None, 0, byref(count)))
    nvml.nvmlErrorString.restype = ctypes.c_char_p
    for code in [*range(14), 999]:
        show(f"error {code}", 0, nvml.nvmlErrorString(code).decode())


if __name__ == "__main__":
    cuda.cuInit(0)
    cuda.cuCtxCreate_v2(byref(c_void_p()), 0, 0)
    ask_cuda()
    show("before nvmlInit", nvml.nvmlDeviceGetFanSpeed_v2(device, 0, byref(c_uint())))
    nvml.nvmlInit_v2()
    nvml.nvmlDeviceGetHandleByIndex_v2(0, byref(device))
    ask_nvml()

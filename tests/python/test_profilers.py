"""The frameworks' own profilers, on the stand-in for CUPTI."""

import gzip
import json
import subprocess
import sys

import pytest
import torch
from torch.profiler import ProfilerActivity, profile, record_function, schedule

BOTH = [ProfilerActivity.CPU, ProfilerActivity.CUDA]


def on_gpu(profiler):
    return [event for event in profiler.events() if event.device_type == torch.autograd.DeviceType.CUDA]


@pytest.mark.quick
def test_work_is_correlated_to_operators_and_exported(tmp_path):
    x = torch.ones(64, 64, device="cuda")
    with profile(activities=BOTH) as profiler, record_function("step"):
        ((x + x) @ x).cpu()
    work = {event.name: [kernel.name for kernel in event.kernels] for event in profiler.events() if event.kernels}
    assert "elementwise_kernel" in work["aten::add"][0]
    assert work["aten::mm"] in (["cublasSgemm (stand-in)"], ["cublasGemmEx (stand-in)"])
    assert work["aten::copy_"] == ["Memcpy DtoH (Device -> Pageable)"]

    profiler.export_chrome_trace(str(tmp_path / "trace.json"))
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    calls = {event["args"]["correlation"]: event for event in events if event.get("cat") == "cuda_runtime"}
    spans = [event for event in events if event.get("cat") in ("kernel", "gpu_memcpy")]
    assert [calls[span["args"]["correlation"]]["name"] for span in spans] == ["cudaLaunchKernel"] * 2 + [
        "cudaMemcpyAsync"
    ]
    assert all(span["ts"] > calls[span["args"]["correlation"]]["ts"] and span["tid"] == 7 for span in spans)
    assert any(event.get("cat") == "gpu_user_annotation" and event["name"] == "step" for event in events)


def test_the_cpu_alone():
    with profile(activities=[ProfilerActivity.CPU]) as profiler:
        torch.ones(8, device="cuda").sum().item()
    assert "aten::sum" in [event.name for event in profiler.events()]
    assert on_gpu(profiler) == []


def test_a_schedule_starts_and_stops_it():
    x, counts = torch.ones(8, device="cuda"), []

    def count(profiler):
        counts.append(sum("elementwise" in event.name for event in on_gpu(profiler)))

    with profile(activities=BOTH, schedule=schedule(wait=1, warmup=1, active=2), on_trace_ready=count) as profiler:
        for step in range(8):
            for _ in range(step):
                x += 1
            torch.cuda.synchronize()
            profiler.step()
    assert counts == [2 + 3, 6 + 7]


def test_a_graphs_kernels_take_the_time_between_events():
    x, graph = torch.ones(1 << 20, device="cuda"), torch.cuda.CUDAGraph()
    start, end = (torch.cuda.Event(enable_timing=True, external=True) for _ in range(2))
    with torch.cuda.graph(graph):
        start.record()
        for _ in range(4):
            x.sin_()
        end.record()
    with profile(activities=BOTH) as profiler:
        graph.replay()
    times = [event.device_time for event in on_gpu(profiler)]
    assert len(times) == 4
    assert sum(times) == pytest.approx(start.elapsed_time(end) * 1000, rel=0.1)


def test_jax_traces_its_kernels(tmp_path):
    pytest.importorskip("jax")
    work = "jax.jit(jax.numpy.sin)(jax.numpy.ones(8)).block_until_ready()"
    code = f"import jax\nwith jax.profiler.trace('{tmp_path}'): {work}"
    subprocess.run([sys.executable, "-c", code], check=True)
    events = json.loads(gzip.decompress(next(tmp_path.rglob("*.trace.json.gz")).read_bytes()))["traceEvents"]
    assert any("kernel_details" in event.get("args", {}) and event["dur"] > 1 for event in events)

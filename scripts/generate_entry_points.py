#!/usr/bin/env python3
"""Lists CUDA's entry points and error codes from the toolkit's headers, so that every symbol exists.

Usage: generate_entry_points.py CUDA_HEADER_FOLDER NVML_HEADER_FOLDER CUBLAS_HEADER_FOLDER OUTPUT_FOLDER
"""

from __future__ import annotations

import re
import sys
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

# The calls that nvcc emits, and public ones whose headers come in packages of their own.
UNDECLARED_RUNTIME = [
    "__cudaGetKernel",
    "__cudaInitModule",
    "__cudaLaunchKernel",
    "__cudaLaunchKernel_ptsz",
    "__cudaPopCallConfiguration",
    "__cudaPushCallConfiguration",
    "__cudaRegisterFatBinary",
    "__cudaRegisterFatBinaryEnd",
    "__cudaRegisterFunction",
    "__cudaRegisterHostVar",
    "__cudaRegisterManagedVar",
    "__cudaRegisterUnifiedTable",
    "__cudaRegisterVar",
    "__cudaUnregisterFatBinary",
    "cudaProfilerStart",
    "cudaProfilerStop",
    "cudaGetDriverEntryPoint",
    "cudaGetDriverEntryPoint_ptsz",
]

# What CUDA 12's runtime has and 13's has dropped.
RUNTIME_12_ONLY = """
    cudaEventElapsedTime_v2 cudaGetDeviceProperties_v2 cudaGraphAddDependencies_v2 cudaGraphAddNode_v2
    cudaGraphGetEdges_v2 cudaGraphNodeGetDependencies_v2 cudaGraphNodeGetDependentNodes_v2
    cudaGraphRemoveDependencies_v2 cudaLaunchCooperativeKernelMultiDevice cudaMemAdvise_v2 cudaMemPrefetchAsync_v2
    cudaMemPrefetchAsync_v2_ptsz cudaSetDoubleForDevice cudaSetDoubleForHost cudaSignalExternalSemaphoresAsync_v2
    cudaSignalExternalSemaphoresAsync_v2_ptsz cudaStreamGetCaptureInfo_v2 cudaStreamGetCaptureInfo_v2_ptsz
    cudaStreamGetCaptureInfo_v3 cudaStreamGetCaptureInfo_v3_ptsz cudaStreamUpdateCaptureDependencies_v2
    cudaStreamUpdateCaptureDependencies_v2_ptsz cudaThreadExit cudaThreadGetCacheConfig cudaThreadGetLimit
    cudaThreadSetCacheConfig cudaThreadSetLimit cudaThreadSynchronize cudaWaitExternalSemaphoresAsync_v2
    cudaWaitExternalSemaphoresAsync_v2_ptsz
"""

# NVIDIA's other libraries import these, and would not load without them.
UNDECLARED_CUBLAS = ["cublasGetEnvironmentMode", "cublasSetEnvironmentMode"]

# Interoperation with graphics. Not every toolkit has these headers.
RUNTIME_EXTRAS = ["cuda_gl_interop.h", "cuda_egl_interop.h", "cuda_vdpau_interop.h"]
DRIVER_EXTRAS = ["cudaGL.h", "cudaEGL.h", "cudaVDPAU.h", "cudaProfiler.h"]


def source_of(path: Path) -> str:
    return re.sub(r"/\*.*?\*/", "", path.read_text(errors="replace"), flags=re.DOTALL)


def sources_of(headers: Path, main: str, extras: list[str]) -> str:
    return "".join(source_of(headers / name) for name in [main, *extras] if name == main or (headers / name).exists())


def per_thread_symbols(source: str, macro: str) -> set[str]:
    return {f"{name}_{suffix.lower()}" for suffix, name in re.findall(rf"{macro}_(PTDS|PTSZ)\((cu\w+)\)", source)}


def runtime_symbols(headers: Path) -> list[str]:
    source = sources_of(headers, "cuda_runtime_api.h", RUNTIME_EXTRAS)
    declared = set(re.findall(r"CUDARTAPI (cuda\w+)\s*\(", source))
    return sorted(
        declared.union(per_thread_symbols(source, "__CUDART_API"), UNDECLARED_RUNTIME, RUNTIME_12_ONLY.split())
    )


def nvml_symbols(headers: Path) -> list[str]:
    return sorted(set(re.findall(r"DECLDIR\s+(?:char\s*\*\s*)?(nvml\w+)\s*\(", source_of(headers / "nvml.h"))))


def cublas_symbols(headers: Path, files: list[str]) -> set[str]:
    source = "".join(source_of(headers / name) for name in files)
    return set(re.findall(r"CUBLASWINAPI\s+(cublas\w+)\s*\(", source))


def driver_versions(headers: Path) -> list[tuple[str, int, str, str]]:
    """(function, first CUDA version, symbol, per-thread symbol). The n-th version of a function is its _vn."""
    plain: dict[str, set[int]] = defaultdict(set)
    per_thread: dict[str, str] = {}
    for name, version, suffix in re.findall(r"\*PFN_(cu\w+?)_v(\d+)(_pt..)?\)", source_of(headers / "cudaTypedefs.h")):
        if suffix:
            per_thread[name] = suffix
        else:
            plain[name].add(int(version))
    rows = []
    for name, versions in sorted(plain.items()):
        for number, version in enumerate(sorted(versions), start=1):
            symbol = name if number == 1 else f"{name}_v{number}"
            rows.append((name, version, symbol, symbol + per_thread.get(name, "")))
    return rows


def driver_symbols(headers: Path) -> list[str]:
    source = sources_of(headers, "cuda.h", DRIVER_EXTRAS)
    symbols = set(re.findall(r"CUDAAPI (cu\w+)\s*\(", source)) | per_thread_symbols(source, "__CUDA_API")
    symbols |= set(re.findall(r"#define cu\w+\s+(?:\w+\()?(cu\w+)", source))
    return sorted(symbols.union(*(row[2:] for row in driver_versions(headers))))


def error_rows(source: str, pattern: str) -> Iterable[str]:
    return (f'CodeText{{{code}, "{name}"}},' for name, code in re.findall(rf"\b({pattern})\s*=\s*(\d+)", source))


def main() -> None:
    headers, nvml_headers, cublas_headers, output = map(Path, sys.argv[1:])
    cublas = cublas_symbols(cublas_headers, ["cublas_api.h", "cublas.h", "cublasXt.h"]).union(UNDECLARED_CUBLAS)
    cublas_lt = cublas_symbols(cublas_headers, ["cublasLt.h"])
    runtime = runtime_symbols(headers)
    files = {
        "inject/runtime_symbols.inc": (f"WG_SYMBOL({symbol})" for symbol in runtime),
        "inject/driver_symbols.inc": (f"WG_SYMBOL({symbol})" for symbol in driver_symbols(headers)),
        "inject/nvml_symbols.inc": (f"WG_SYMBOL({symbol})" for symbol in nvml_symbols(nvml_headers)),
        "inject/cublas_symbols.inc": (f"WG_SYMBOL({symbol})" for symbol in sorted(cublas)),
        "inject/cublasLt_symbols.inc": (f"WG_SYMBOL({symbol})" for symbol in sorted(cublas_lt)),
        "api/runtime_errors.inc": error_rows(source_of(headers / "driver_types.h"), r"cudaSuccess|cudaError\w+"),
        "api/driver_errors.inc": error_rows(source_of(headers / "cuda.h"), r"CUDA_SUCCESS|CUDA_ERROR_\w+"),
        "api/driver_versions.inc": (
            'Version{{"{}", {}, "{}", "{}"}},'.format(*row) for row in driver_versions(headers)
        ),
    }
    for name, lines in files.items():
        path, content = output / name, "\n".join(lines) + "\n"
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists() or path.read_text() != content:
            path.write_text(content)


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""Lists CUDA's entry points and error codes from the toolkit's headers, so that every symbol exists.

Usage: generate_entry_points.py HEADER_FOLDER OUTPUT_FOLDER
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
    "cudaGetDeviceProperties_v2",
]


def source_of(path: Path) -> str:
    return re.sub(r"/\*.*?\*/", "", path.read_text(errors="replace"), flags=re.DOTALL)


def per_thread_symbols(source: str, macro: str) -> set[str]:
    return {f"{name}_{suffix.lower()}" for suffix, name in re.findall(rf"{macro}_(PTDS|PTSZ)\((cu\w+)\)", source)}


def runtime_symbols(headers: Path) -> list[str]:
    source = source_of(headers / "cuda_runtime_api.h")
    declared = set(re.findall(r"CUDARTAPI (cuda\w+)\s*\(", source))
    return sorted(declared | per_thread_symbols(source, "__CUDART_API") | set(UNDECLARED_RUNTIME))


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
    source = source_of(headers / "cuda.h")
    symbols = set(re.findall(r"CUDAAPI (cu\w+)\s*\(", source)) | per_thread_symbols(source, "__CUDA_API")
    symbols |= set(re.findall(r"#define cu\w+\s+(?:\w+\()?(cu\w+)", source))
    return sorted(symbols.union(*(row[2:] for row in driver_versions(headers))))


def error_rows(source: str, pattern: str) -> Iterable[str]:
    return (f'CodeText{{{code}, "{name}"}},' for name, code in re.findall(rf"\b({pattern})\s*=\s*(\d+)", source))


def main() -> None:
    headers, output = map(Path, sys.argv[1:])
    runtime = runtime_symbols(headers)
    files = {
        "inject/runtime_symbols.inc": (f"WG_SYMBOL({symbol})" for symbol in runtime),
        "inject/driver_symbols.inc": (f"WG_SYMBOL({symbol})" for symbol in driver_symbols(headers)),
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

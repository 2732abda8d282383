#!/usr/bin/env python3
"""Prints the table of docs/api.md, by asking the core library about each function in the toolkit's headers.

Usage: api_coverage.py BUILD_FOLDER
"""

from __future__ import annotations

import ctypes
import re
import sys
from pathlib import Path

from cuda_declarations import source_of

# A function belongs to the first area that matches its name.
AREAS = {
    "Graphics and external resources": r"Graphics|External|NvSci",
    "Between processes": r"Ipc|Multicast|Checkpoint|PoolExport|PoolImport",
    "Green contexts": r"Green|DevResource|DevSm",
    "The driver's logs and core dumps": r"Logs|Coredump",
    "Deprecated references, launches": r"TexRef|SurfRef|cuParamSet|cuLaunch(Grid|$)|cuFuncSet(BlockShape|SharedSize)",
    "Graphs and capture": r"Graph|Captur|UserObject",
    "Pools": r"Pool|(Malloc|Alloc|Free)Async",
    "Arrays and textures": r"Array|Tex|Surf|ChannelDesc|Memcpy(.toA|Ato.)",
    "Copies and fills": r"Memcpy|Memset",
    "Modules, libraries and linking": r"Module|Library|Link",
    "Kernels and launches": r"Launch|Func|Kernel|Occupancy|Param|TensorMap",
    "Streams and events": r"Stream|Event",
    "Memory": r"Mem|Malloc|Free|Host(Alloc|[RUG])|Pointer|Symbol",
    "Devices, contexts and the rest": r"",
}


def functions(header: Path, linkage: str) -> dict[str, str]:
    """Each function by the name that programs write, with the symbol that the header's macros make of it."""
    source = source_of(header)
    renamed = dict(re.findall(r"#define (cu\w+)\s+(?:\w+\()?(cu\w+)", source))
    names = {re.sub(r"(_v\d)?(_pt..)?$", "", name) for name in re.findall(rf"{linkage} (cu\w+)\s*\(", source)}
    return {name: renamed.get(name, name) for name in sorted(names)}


def main() -> None:
    build = Path(sys.argv[1])
    core = ctypes.CDLL(str(build.resolve() / "lib/warpglass/libwarpglass-core.so"))
    core.warpglass_is_modelled.restype = ctypes.c_bool
    headers = Path(re.findall(r"WARPGLASS_CUDA_HEADERS:PATH=(.*)", (build / "CMakeCache.txt").read_text())[0])
    symbols = functions(headers / "cuda_runtime_api.h", "CUDARTAPI") | functions(headers / "cuda.h", "CUDAAPI")
    rows: dict[str, dict[str, bool]] = {area: {} for area in AREAS}
    for name, symbol in symbols.items():
        area = next(area for area, pattern in AREAS.items() if re.search(pattern, name))
        rows[area][name] = core.warpglass_is_modelled(symbol.encode())

    print("| Area | Runtime | Driver | Not modelled |\n|---|---|---|---|")
    for area, row in sorted(rows.items(), key=lambda entry: -sum(entry[1].values()) / len(entry[1])):
        counts = [[row[name] for name in row if name.startswith("cuda") == is_runtime] for is_runtime in (True, False)]
        missing = " ".join(f"`{name}`" for name in row if not row[name]) if any(row.values()) else "All"
        print("|", " | ".join([area, *(f"{sum(each)} of {len(each)}" for each in counts), missing or "None"]), "|")


if __name__ == "__main__":
    main()

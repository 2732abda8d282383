"""What CUDA's releases declare: from a toolkit's headers, and from the tables in src/in_program/inject/releases."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

TABLES = Path(__file__).resolve().parents[1] / "src/in_program/inject/releases"
DECLARATIONS_TABLE = TABLES / "declarations.txt"
LAYOUTS_TABLE = TABLES / "runtime_layouts.txt"
LIBRARIES_TABLE = TABLES.parents[2] / "code/binary/libraries.txt"

# A kind, a name, and for some kinds a value:
#   runtime, driver, nvml, a library's prefix a symbol of that library
#   version                                   a function of the driver, and a CUDA version that brought a form of it
#   per-thread                                a function of the driver, and the suffix of its per-thread symbols
#   runtime-error, driver-error               an error's name, and its code
#   cupti-runtime, cupti-driver, cupti-result CUPTI's name for a call or a result, and its number
Declaration = tuple[str, ...]

# Each entry point's distance in bytes from a runtime's first.
Layout = dict[str, int]

# An entry point starts on a multiple of this, which is the unit of the table.
ALIGNMENT = 16


class Library(NamedTuple):
    """A row of the table of libraries, which explains its columns."""

    file: str
    name: str
    prefix: str
    treatment: str
    licence: str
    numbers: list[str]
    headers: list[str]


def libraries() -> list[Library]:
    def listed(cell: str) -> list[str]:
        return [] if cell == "-" else cell.split(",")

    return [
        Library(file, name, prefix, treatment, licence, listed(numbers), listed(headers))
        for file, name, prefix, treatment, licence, numbers, headers in rows_of(LIBRARIES_TABLE)
    ]


def source_of(path: Path) -> str:
    return re.sub(r"/\*.*?\*/|//[^\n]*", "", path.read_text(errors="replace"), flags=re.DOTALL)


def sources_of(folder: Path, *patterns: str) -> str:
    return "".join(source_of(path) for pattern in patterns for path in sorted(folder.glob(pattern)))


def driver_declarations(folder: Path) -> Iterator[Declaration]:
    source = sources_of(folder, "cuda.h", "cudaGL.h", "cudaEGL.h", "cudaVDPAU.h", "cudaProfiler.h")
    for name in re.findall(r"CUDAAPI (cu\w+)\s*\(", source):
        yield "driver", name
    for name in re.findall(r"#define cu\w+\s+(?:\w+\()?(cu\w+)", source):
        yield "driver", name
    for suffix, name in re.findall(r"__CUDA_API_(PTDS|PTSZ)\((cu\w+)\)", source):
        yield "driver", f"{name}_{suffix.lower()}"
    for name, code in re.findall(r"\b(CUDA_SUCCESS|CUDA_ERROR_\w+)\s*=\s*(\d+)", source):
        yield "driver-error", name, code
    for name, version, suffix in re.findall(r"\*PFN_(cu\w+?)_v(\d+)(_pt..)?\)", sources_of(folder, "cuda*Typedefs.h")):
        yield ("per-thread", name, suffix) if suffix else ("version", name, version)


def runtime_declarations(folder: Path) -> Iterator[Declaration]:
    source = sources_of(folder, "cuda_runtime_api.h", "driver_types.h")
    for name in re.findall(r"CUDARTAPI (cuda\w+)\s*\(", source):
        yield "runtime", name
    for suffix, name in re.findall(r"__CUDART_API_(PTDS|PTSZ)\((cu\w+)\)", source):
        yield "runtime", f"{name}_{suffix.lower()}"
    for name, code in re.findall(r"\b(cudaSuccess|cudaError\w+)\s*=\s*(\d+)", source):
        yield "runtime-error", name, code


def library_declarations(folder: Path) -> Iterator[Declaration]:
    for name in re.findall(r"DECLDIR\s+(?:char\s*\*\s*)?(nvml\w+)\s*\(", sources_of(folder, "nvml.h")):
        yield "nvml", name
    for library in libraries():
        for name in re.findall(rf"\b({library.prefix}[A-Z]\w*)(?<!_t)\s*\(", sources_of(folder, *library.headers)):
            yield library.prefix, name


def cupti_declarations(folder: Path) -> Iterator[Declaration]:
    for kind, header, pattern in (
        ("cupti-runtime", "cupti_runtime_cbid.h", r"CUPTI_RUNTIME_TRACE_CBID_(?!SIZE)(\w+)"),
        ("cupti-driver", "cupti_driver_cbid.h", r"CUPTI_DRIVER_TRACE_CBID_(?!SIZE)(\w+)"),
        ("cupti-result", "cupti_result.h", r"(CUPTI_\w+)"),
    ):
        for name, number in re.findall(pattern + r"\s*=\s*(\d+)\b", sources_of(folder, header)):
            yield kind, name, number


def declared_in(folder: Path) -> set[Declaration]:
    """From whichever of the headers the folder has."""
    return {
        *driver_declarations(folder),
        *runtime_declarations(folder),
        *library_declarations(folder),
        *cupti_declarations(folder),
    }


def rows_of(table: Path) -> list[list[str]]:
    return [line.split() for line in table.read_text().splitlines() if not line.startswith("#")]


def recorded_declarations() -> set[Declaration]:
    return {tuple(row) for row in rows_of(DECLARATIONS_TABLE)}


def recorded_layouts() -> dict[str, Layout]:
    """By release, such as 12.4.127."""
    (_, *releases), *rows = rows_of(LAYOUTS_TABLE)
    layouts: dict[str, Layout] = {release: {} for release in releases}
    for symbol, *cells in rows:
        for release, cell in zip(releases, cells):
            if cell != "-":
                layouts[release][symbol] = int(cell, 16) * ALIGNMENT
    return layouts


def numbers_of(release: str) -> list[int]:
    return [int(part) for part in release.split(".")]

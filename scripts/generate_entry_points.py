#!/usr/bin/env python3
"""Lists the entry points and error codes of every CUDA release, so that each symbol exists whichever toolkit builds.

Usage: generate_entry_points.py OUTPUT_FOLDER HEADER_FOLDER...
"""

from __future__ import annotations

import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from cuda_declarations import (
    Declaration,
    Layout,
    Library,
    declared_in,
    libraries,
    numbers_of,
    recorded_declarations,
    recorded_layouts,
)


def driver_versions(declarations: set[Declaration]) -> list[tuple[str, int, str, str]]:
    """(function, first CUDA version, symbol, per-thread symbol). The n-th version of a function is its _vn."""
    suffixes = {row[1]: row[2] for row in declarations if row[0] == "per-thread"}
    versions: dict[str, list[int]] = defaultdict(list)
    for row in declarations:
        if row[0] == "version":
            versions[row[1]].append(int(row[2]))
    rows = []
    for name in sorted(versions):
        for number, version in enumerate(sorted(versions[name]), start=1):
            symbol = name if number == 1 else f"{name}_v{number}"
            rows.append((name, version, symbol, symbol + suffixes.get(name, "")))
    return rows


def error_rows(declarations: set[Declaration], kind: str) -> Iterator[str]:
    for code, name in sorted((int(row[2]), row[1]) for row in declarations if row[0] == kind):
        yield f'CodeText{{{code}, "{name}"}},'


def layout_rows(layouts: dict[str, Layout], symbols: list[str]) -> Iterator[str]:
    for release, layout in layouts.items():
        major, minor, _ = numbers_of(release)
        offsets = ", ".join(str(layout.get(symbol, "kAbsent")) for symbol in symbols)
        yield f"ReleasedLayout{{{major * 1000 + minor * 10}, {{{offsets}}}}},"


def library_row(library: Library) -> str:
    older, newer = [f"{library.file}.so.{number.lstrip('v')}" for number in library.numbers] or ["", ""]
    treatment = f"Library::Treatment::k{library.treatment.title()}"
    is_closed = "true" if library.licence == "closed" else "false"
    names = f'"{library.file}", "{library.name}", "{library.prefix}"'
    return f'Library{{{names}, {treatment}, {is_closed}, "{older}", "{newer}"}},'


def forwarding_calls(library: Library) -> Iterator[str]:
    """For src/CMakeLists.txt. One file serves both releases where they have one number."""
    older, newer = library.numbers
    for number, tag in {older: "/12", newer: ""}.items():
        file = f"{library.file}.so.{number.lstrip('v')}"
        version = file if number.startswith("v") else ""
        yield f'forwarding_library({file} "{version}" "{library.prefix}*" {library.prefix} "{tag}")'


def main() -> None:
    output, *folders = map(Path, sys.argv[1:])
    declarations = recorded_declarations().union(*map(declared_in, set(folders)))
    layouts = recorded_layouts()
    versions = driver_versions(declarations)
    declarations |= {("runtime", symbol) for layout in layouts.values() for symbol in layout}
    declarations |= {("driver", symbol) for row in versions for symbol in row[2:]}

    def symbols_of(library: str) -> list[str]:
        return sorted(row[1] for row in declarations if row[0] == library)

    def replaced_row(library: Library) -> str:
        # cuBLASLt's symbols have cuBLAS's prefix too.
        alike = [other.prefix for other in replaced if other.prefix.startswith(library.prefix)]
        symbols = " ".join(symbol for prefix in alike for symbol in symbols_of(prefix))
        return f'Replaced{{"{library.file}", "{library.prefix}", " {symbols} "}},'

    replaced = [library for library in libraries() if library.treatment == "replaced"]
    files: dict[str, Iterable[str]] = {
        "binary/libraries.inc": map(library_row, libraries()),
        "inject/replaced_libraries.inc": map(replaced_row, replaced),
        "inject/replaced_libraries.cmake": (call for library in replaced for call in forwarding_calls(library)),
        "inject/runtime_layouts.inc": layout_rows(layouts, symbols_of("runtime")),
        "api/runtime_errors.inc": error_rows(declarations, "runtime-error"),
        "api/driver_errors.inc": error_rows(declarations, "driver-error"),
        "api/driver_versions.inc": ('Version{{"{}", {}, "{}", "{}"}},'.format(*row) for row in versions),
    }
    for library in ("runtime", "driver", "nvml", *(library.prefix for library in replaced)):
        files[f"inject/{library}_symbols.inc"] = (f"WG_SYMBOL({symbol})" for symbol in symbols_of(library))
    for kind in ("runtime", "driver", "result"):
        files[f"api/cupti_{kind}_names.inc"] = sorted(
            f'"{row[2]} {row[1]} "' for row in declarations if row[0] == f"cupti-{kind}"
        )
    for name, lines in files.items():
        path, content = output / name, "\n".join(lines) + "\n"
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists() or path.read_text() != content:
            path.write_text(content)


if __name__ == "__main__":
    main()

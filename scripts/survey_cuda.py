#!/usr/bin/env python3
"""Adds a release of CUDA to the tables in src/in_program/inject/releases. They take names and numbers, and no code.

Usage: survey_cuda.py BASE_HEADERS RELEASE FOLDER...

BASE_HEADERS holds the headers of CUDA 13.0, which every build has. RELEASE is the version of nvidia-cuda-runtime,
such as 13.5.76. The folders hold that package, and any of nvidia-nvml-dev and nvidia-cublas.
"""

from __future__ import annotations

import re
import subprocess
import sys
from pathlib import Path

from cuda_declarations import (
    ALIGNMENT,
    DECLARATIONS_TABLE,
    LAYOUTS_TABLE,
    Layout,
    declared_in,
    numbers_of,
    recorded_declarations,
    recorded_layouts,
)

# The runtime's own functions lie between two runs of entry points, and take far more room than this.
LONGEST_ENTRY_POINT = 16 * 1024


def files_named(pattern: str, folders: list[Path]) -> list[Path]:
    return [path for folder in folders for path in sorted(folder.rglob(pattern))]


def layout_in(folders: list[Path]) -> Layout:
    """Packages before 12.9 have only the shared runtime, whose entry points lie as the static one's do, or nearly."""
    runtime = (files_named("libcudart_static.a", folders) or files_named("libcudart.so.*", folders))[0]
    table = [] if runtime.suffix == ".a" else ["--dynamic"]
    listing = subprocess.run(["nm", "--defined-only", *table, runtime], capture_output=True, text=True, check=True)
    found = re.findall(r"^(\w+) [Tt] ((?:__)?cuda[A-Z]\w+)", listing.stdout, flags=re.MULTILINE)
    addresses = {symbol: int(address, 16) for address, symbol in found}
    first = min(addresses.values())
    return {symbol: address - first for symbol, address in addresses.items()}


def shape_of(layout: Layout) -> list[tuple[str, int]]:
    """What recognition goes by: the entry points in order, each with its room."""
    order = sorted(layout, key=layout.__getitem__)
    return [(one, min(layout[after] - layout[one], LONGEST_ENTRY_POINT)) for one, after in zip(order, order[1:])]


def rewrite(table: Path, rows: list[list[str]]) -> None:
    heading = [line for line in table.read_text().splitlines() if line.startswith("#")]
    table.write_text("\n".join(heading + [" ".join(row) for row in rows]) + "\n")


def add_layout(release: str, layout: Layout) -> None:
    layouts = recorded_layouts()
    siblings = [known for other, known in layouts.items() if numbers_of(other)[:2] == numbers_of(release)[:2]]
    if shape_of(layout) in map(shape_of, siblings):
        return
    layouts[release] = layout
    releases = sorted(layouts, key=numbers_of)
    rows = [["symbol", *releases]]
    for symbol in sorted(set().union(*layouts.values())):
        offsets = [layouts[each].get(symbol) for each in releases]
        rows.append([symbol, *("-" if offset is None else f"{offset // ALIGNMENT:x}" for offset in offsets)])
    rewrite(LAYOUTS_TABLE, rows)


def add_declarations(base_headers: Path, folders: list[Path]) -> None:
    declared = recorded_declarations().union(*map(declared_in, files_named("include", folders)))
    # The table of layouts names the runtime's symbols.
    added = [list(row) for row in declared - declared_in(base_headers) if row[0] != "runtime"]
    rewrite(DECLARATIONS_TABLE, sorted(added))


def main() -> None:
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    folders = [Path(name) for name in sys.argv[3:]]
    add_layout(sys.argv[2], layout_in(folders))
    add_declarations(Path(sys.argv[1]), folders)


if __name__ == "__main__":
    main()

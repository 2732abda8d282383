#!/usr/bin/env python3
"""Checks that the folders of src/ depend one way, as the warpglass_folder() lines of src/CMakeLists.txt declare.

usage: scripts/check_layers.py [SOURCE_FOLDER]
"""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

DECLARATION = re.compile(r"^warpglass_folder\(([\w/]+)([^)]*)\)", re.MULTILINE)
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')
SOURCE_SUFFIXES = {".cpp", ".h", ".cu", ".cuh", ".inc", ".S"}

# The folders from top to bottom, by their paths, each with those that it names.
Declared = dict[str, list[str]]


def read_declarations(source: Path) -> Declared:
    text = (source / "CMakeLists.txt").read_text(encoding="utf-8")
    lines = DECLARATION.findall(text)
    paths = {Path(path).name: path for path, _ in lines}
    return {path: [paths.get(name, name) for name in re.findall(r"\bwg_(\w+)", rest)] for path, rest in lines}


def misdeclared(source: Path, declared: Declared) -> Iterator[str]:
    listing = source / "CMakeLists.txt"
    above: set[str] = set()
    for folder, named in declared.items():
        for other in named:
            if other not in above:
                yield f"{listing}: {folder} depends on {other}, which is not declared above it"
        above.add(folder)
    groups = {os.path.dirname(folder) for folder in declared}
    for group in sorted(groups):
        for path in sorted((source / group).glob("*/")):
            folder = os.path.join(group, path.name)
            if path.is_dir() and folder not in declared and folder not in groups:
                yield f"{listing}: {folder} has no warpglass_folder() line"


def reachable(declared: Declared) -> dict[str, set[str]]:
    """Each folder, with itself and all that it depends on, directly or not."""
    reach: dict[str, set[str]] = {}
    for folder, named in declared.items():
        reach[folder] = {folder}.union(*(reach.get(other, set()) for other in named))
    return reach


def includes(source: Path, folder: str) -> Iterator[tuple[str, str]]:
    """Each #include in `folder` as its file and line, and the path that it names."""
    for path in sorted((source / folder).rglob("*")):
        if path.suffix not in SOURCE_SUFFIXES:
            continue
        for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
            if match := INCLUDE.match(line):
                beside = path.parent / match[1]
                included = os.path.relpath(beside, source) if beside.exists() else match[1]
                yield f"{path}:{number}", included


def wrong_includes(source: Path, declared: Declared) -> Iterator[str]:
    order = list(declared)
    for folder, allowed in reachable(declared).items():
        for place, included in includes(source, folder):
            other = next((known for known in order if included.startswith(f"{known}/")), None)
            if other is None or other in allowed:
                continue
            if order.index(other) > order.index(folder):
                yield f"{place}: {folder} includes from {other}, which is below it; move up what both need"
            else:
                remedy = f"add wg_{Path(other).name} to its warpglass_folder() line"
                yield f"{place}: {folder} includes from {other}; {remedy}"


def main() -> int:
    source = Path(sys.argv[1] if len(sys.argv) > 1 else os.path.relpath(Path(__file__).parents[1] / "src"))
    declared = read_declarations(source)
    problems = [*misdeclared(source, declared), *wrong_includes(source, declared)]
    for problem in problems:
        print(problem, file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())

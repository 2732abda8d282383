"""Builds CUDA programs and runs them under the warpglass that is being tested. CTest supplies the paths."""

import hashlib
import os
import re
import subprocess
import sys
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["TEST_BUILD"])
NVCC = os.environ["TEST_NVCC"]
NVDISASM = os.environ["TEST_NVDISASM"]
WARPGLASS = BUILD / "bin" / "warpglass"
PROGRAMS = ROOT / "tests" / "programs"
HERE = Path(__file__).resolve().parent
LIBRARIES = BUILD / "lib" / "warpglass"
SANITIZED = "TEST_SANITIZE" in os.environ

full_size = unittest.skipIf(SANITIZED, "timing a million threads takes minutes under a sanitizer")


def build(source, *flags):
    """Compiles once for each content and set of flags."""
    inputs = [source, *sorted(source.parent.glob("*.h")), PROGRAMS / "case.h"]
    key = hashlib.sha256(b"".join(path.read_bytes() for path in inputs) + repr((NVCC, flags)).encode()).hexdigest()
    program = BUILD / "tests" / "built" / f"{source.stem}-{key[:12]}"
    if not program.exists():
        program.parent.mkdir(parents=True, exist_ok=True)
        partial = program.with_suffix(f".{os.getpid()}")
        command = [NVCC, "-std=c++17", "-O2", "-w", f"-I{PROGRAMS}", f"-L{LIBRARIES}", source, "-o", partial, *flags]
        subprocess.run(command, check=True)
        partial.rename(program)
    return program


def library_headers():
    """The flags that find the headers of the libraries that have stand-ins."""
    folders = re.findall(r"WARPGLASS_\w+_FOLDER:PATH=(.*)", (BUILD / "CMakeCache.txt").read_text())
    return [f"-I{folder}" for folder in sorted(set(folders))]


def widths(test, wanted=("ssse3", "avx2", "avx512")):
    """The values for WARPGLASS_SIMD that this build has and this host runs. Each of the others is a skipped subtest."""
    usable = re.findall(r"WARPGLASS_USABLE_WIDTHS:INTERNAL=(.*)", (BUILD / "CMakeCache.txt").read_text())[0].split(";")
    for width in wanted:
        if width not in usable:
            with test.subTest(width):
                print(f"{test.id()} skips {width}, which this host or build lacks", file=sys.stderr)
                test.skipTest(f"this host or build lacks {width}")
    return [width for width in wanted if width in usable] or usable[-1:]


def target(architecture, code="sm"):
    return f"-gencode=arch=compute_{architecture},code={code}_{architecture}"


def scenarios():
    return build(HERE / "scenarios.cu", target(90), "-lineinfo")


def warpglass(*arguments, command=WARPGLASS, **variables):
    return subprocess.run(
        [command, *map(str, arguments)],
        capture_output=True,
        text=True,
        errors="replace",
        timeout=900,
        env=os.environ | variables,
    )

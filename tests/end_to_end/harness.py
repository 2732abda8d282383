"""Builds CUDA programs and runs them under the warpglass that is being tested. CTest supplies the paths."""

import hashlib
import json
import os
import re
import subprocess
import sys
import tempfile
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
THREAD_SANITIZED = os.environ.get("TEST_SANITIZE") == "thread"

full_size = unittest.skipIf(SANITIZED, "timing a million threads takes minutes under a sanitizer")
# A library's constructor then loads the core before ThreadSanitizer's own has run.
loads_early = unittest.skipIf(THREAD_SANITIZED, "the loader clears the sanitizer's thread-local storage")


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


def reporting(command, *arguments, **variables):
    """Runs a command with `--json`, and gives the finished process and its report."""
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        done = warpglass(command, "--json", report, *arguments, **variables)
        return done, json.loads(report.read_text())


def line_with(source, words):
    """The number of the first line that holds the words. A newline after them ties them to the line's end."""
    return next(number for number, line in enumerate(source.read_text().splitlines(), 1) if words in f"{line}\n")


def marked_bugs(source):
    """The kind and line of each scenario's bug, which a comment `// scenario: kind` marks."""
    return {
        found[1]: (found[2], number)
        for number, line in enumerate(source.read_text().splitlines(), 1)
        if (found := re.search(r"  // (\w+): ([a-z-]+)$", line))
    }


class InFolder(unittest.TestCase):
    """Gives each test an empty `folder`, which is removed after it."""

    folder_suffix = ""

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(self.folder_suffix)))

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def script(self, name, commands):
        """The path of a shell script, as text for a variable that names a tool."""
        path = self.write(name, f"#!/bin/sh\n{commands}\n")
        path.chmod(0o755)
        return str(path)

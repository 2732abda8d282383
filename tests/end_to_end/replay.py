"""Holds one program to what the card printed, under every command, and to a clean check: replay.py GPU GROUP/NAME.cu

Other GPUs are held to the H100's output with contraction off, as compilers fuse differently for each.
"""

import difflib
import re
import sys
from pathlib import Path

from harness import NVCC, PROGRAMS, SANITIZED, build, target, warpglass

ARCHITECTURES = {"t4": 75, "a100": 80, "rtx3090": 86, "rtx4090": 89, "h100": 90, "b200": 100, "rtx5090": 120}
# Lines that compare two allocations' addresses. `check` keeps those apart, and does not reuse one at once.
ADDRESS_LINES = {"api/graph_memory.cu": ("b - a =", "same == c =")}
# Timing it takes half a minute, so test_timing.py does that once, and holds it to the same output.
TIMED_ELSEWHERE = "classics/stream_overlap.cu"


def differs(expected, done, label, ignored=()):
    theirs, ours = (
        [line for line in output.splitlines() if not line.startswith(ignored)] for output in (expected, done.stdout)
    )
    differences = list(difflib.unified_diff(theirs, ours, "card", label, n=0))
    print(*differences, done.stderr, sep="\n")
    return bool(differences)


def main(gpu, name):
    source = PROGRAMS / name
    headers = dict(re.findall(r"^// (needs|flags|finds): *(.*)$", source.read_text(), re.MULTILINE))
    architecture = f"{ARCHITECTURES[gpu]}{'a' if headers.get('needs', '').endswith('a') else ''}"
    suffix, flags = ("txt", []) if gpu == "h100" else ("nofmad.txt", ["-fmad=false"])
    toolkit_libraries = Path(NVCC).resolve().parents[1] / "lib64"
    flags += [
        target(architecture),
        f"-Xlinker=--disable-new-dtags,-rpath={toolkit_libraries}",
        *headers.get("flags", "").split(),
    ]
    program = build(source, *flags)
    expected = (source.parent / "h100" / f"{source.stem}.{suffix}").read_text()
    done = warpglass("run", "--gpu", gpu, program)
    if differs(expected, done, "run") or done.returncode:
        return True
    if gpu != "h100":
        return False
    for command in () if name == TIMED_ELSEWHERE or SANITIZED else ("profile", "trace"):
        if differs(expected, warpglass(command, "--gpu", gpu, program), command):
            return True
    checked = warpglass("check", "--gpu", gpu, "--leak-check", "no", program)
    if differs(expected, checked, "check", ADDRESS_LINES.get(name, ())):
        return True
    # Those of the APIs make mistakes on purpose. Unless a header says otherwise the rest are correct, though some leave
    # their memory to the end of the process.
    if name.startswith("api/"):
        return False
    kinds = set(re.findall(r"^warpglass: ([a-z-]+): ", checked.stderr, re.MULTILINE))
    return (checked.returncode, kinds) != (int("finds" in headers), set(headers.get("finds", "").split()))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

#!/usr/bin/env python3
"""Measures the figures in docs/debugging.md: the cost of `debug` until its first stop, and of a step back."""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import time
from pathlib import Path

SOURCE = Path(__file__).resolve().with_name("debugged.cu")
PROMPT = b"(warpglass) "


def place(mark: str) -> str:
    lines = SOURCE.read_text().splitlines()
    return f"{SOURCE.name}:{next(number for number, line in enumerate(lines, 1) if line.endswith(f'@{mark}'))}"


STOPS = {
    "product": f"{place('product')} if blockIdx.x == 63 && blockIdx.y == 63",
    "sweep": place("sweep"),
    "streaming": "last",
    "tiny": "last",
}


def processor_seconds(*command: str | Path) -> float:
    """The least of three runs, of the command and all that it starts."""
    runs = []
    for _ in range(3):
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if status != 0:
            raise SystemExit(f"{command} failed")
        runs.append(usage.ru_utime + usage.ru_stime)
    return min(runs)


def seconds_of_each(warpglass: str, program: list[str], commands: list[str]) -> list[float]:
    with subprocess.Popen(
        [warpglass, "debug", *program], stdin=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0
    ) as debugger:
        assert debugger.stdin and debugger.stderr
        times = []
        for command in ["", *commands]:
            start, said = time.perf_counter(), b""
            debugger.stdin.write(f"{command}\n".encode() if command else b"")
            while not said.endswith(PROMPT):
                said += os.read(debugger.stderr.fileno(), 65536)
            times.append(time.perf_counter() - start)
    return times[1:]


def warp_instructions(warpglass: str, program: list[str], report: Path) -> int:
    subprocess.run([warpglass, "profile", "--json", report, *program], capture_output=True, check=True)
    return int(json.loads(report.read_text())["launches"][0]["metrics"]["smsp__inst_executed.sum"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--warpglass", required=True)
    parser.add_argument("--nvcc", default="nvcc")
    parser.add_argument("--folder", type=Path, default=SOURCE.parent.parent / "build" / "bench")
    arguments = parser.parse_args()
    warpglass, program = arguments.warpglass, arguments.folder / "debugged"
    arguments.folder.mkdir(parents=True, exist_ok=True)
    subprocess.run([arguments.nvcc, "-O2", "-lineinfo", "-arch=sm_90", SOURCE, "-o", program], check=True)

    for kind, stop in STOPS.items():
        plain = processor_seconds(warpglass, "run", program, kind)
        script = ["-ex", f"tbreak {stop}", "-ex", "run", "-ex", "continue"]
        ratio = processor_seconds(warpglass, "debug", "--batch", *script, program, kind) / plain
        print(f"{kind}: run takes {plain:.2f} s of processor time, and debug {ratio:.2f} times that")
    for kind in ("product", "sweep"):
        command = [str(program), kind]
        count = warp_instructions(warpglass, command, program.with_suffix(".json"))
        times = seconds_of_each(warpglass, command, [f"break {STOPS[kind]}", "run", *["reverse-step"] * 5])
        print(f"{kind}: after {count / 1e6:.0f} M warp instructions, a step back takes {max(times[2:]):.2f} s")


if __name__ == "__main__":
    main()

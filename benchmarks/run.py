#!/usr/bin/env python3
"""Measures the figures in docs/performance.md. Run it on a machine that is otherwise idle."""

from __future__ import annotations

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, median

HERE = Path(__file__).resolve().parent
PROGRAMS = HERE.parent / "tests" / "programs"


def output(*command: str | Path, **variables: str) -> list[list[str]]:
    """The words of each line that a command prints."""
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | variables, check=False)
    if done.returncode != 0:
        raise SystemExit(f"{' '.join(map(str, command))} failed:\n{done.stdout}{done.stderr}")
    return [line.split() for line in done.stdout.splitlines()]


def cost(*command: str | Path, repeats: int = 5) -> tuple[float, float]:
    """The least milliseconds, and the least peak MB of the largest process, over some runs."""
    runs = []
    for _ in range(repeats):
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        runs.append(((time.perf_counter() - start) * 1e3, usage.ru_maxrss / 1024))
        if status != 0:
            raise SystemExit(f"{command} failed")
    return min(run[0] for run in runs), min(run[1] for run in runs)


def cold_and_warm(*command: str | Path) -> list[float]:
    """Processor seconds with an empty cache and with a full one, and then the same on the clock."""
    processor, clock, printed = [], [], []
    with tempfile.TemporaryDirectory() as cache:
        for _ in range(2):
            before = os.times()
            printed.append(output(*command, WARPGLASS_CACHE=cache))
            after = os.times()
            processor.append(sum(after[2:4]) - sum(before[2:4]))
            clock.append(after.elapsed - before.elapsed)
    if printed[0] != printed[1]:
        raise SystemExit(f"{command[-1]} printed {printed[0]} at first, and then {printed[1]}")
    return processor + clock


def python_with_frameworks() -> str:
    """That of `scripts/test-python --prepare`, or else this one."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    python = Path(os.environ.get("WARPGLASS_TEST_VENV") or cache / "warpglass-tests" / "venv") / "bin" / "python"
    return str(python) if python.exists() else sys.executable


def thread_counts() -> list[int]:
    cores = len(os.sched_getaffinity(0))
    return sorted({cores} | {2**power for power in range(cores.bit_length())})


@dataclass
class Bench:
    warpglass: str
    nvcc: str
    folder: Path
    rounds: int
    python: str

    def build(self, source: Path) -> Path:
        program = self.folder / source.stem
        changed = max(path.stat().st_mtime for path in [source, *source.parent.glob("*.h")])
        if not program.exists() or program.stat().st_mtime < changed:
            target = "-gencode=arch=compute_90a,code=sm_90a"
            output(self.nvcc, "-std=c++17", "-O2", "-lineinfo", target, f"-I{PROGRAMS}", source, "-o", program)
        return program

    def instructions(self, program: Path) -> dict[str, int]:
        """The warp instructions of one run of each kernel, as `profile` counts them. Kept until the program changes."""
        report = program.with_suffix(".json")
        if not report.exists() or report.stat().st_mtime < program.stat().st_mtime:
            output(self.warpglass, "profile", "--json", report, program, RUNS="1")
        counts: Counter[str] = Counter()
        for launch in json.loads(report.read_text())["launches"]:
            counts[launch["kernel"].split("(")[0]] += launch["metrics"]["smsp__inst_executed.sum"]
        return counts

    def opencl(self) -> dict[str, float]:
        program = self.folder / "opencl"
        try:
            output("c++", "-O2", HERE / "opencl.cpp", "-o", program, "-lOpenCL")
            lines = output(program, POCL_MAX_PTHREAD_COUNT="1", POCL_CPU_MAX_CU_COUNT="1")
        except (SystemExit, OSError):
            print("No times for PoCL: install pocl-opencl-icd and ocl-icd-opencl-dev.", file=sys.stderr)
            return {}
        return {name: float(milliseconds) for name, milliseconds in lines}

    def kernels(self) -> None:
        programs = [self.build(source) for source in sorted((HERE / "kernels").glob("*.cu"), reverse=True)]
        counts = {name: count for program in programs for name, count in self.instructions(program).items()}
        compiled = self.opencl()
        times: dict[tuple[str, str], list[tuple[float, float]]] = defaultdict(list)
        for program in programs * self.rounds:
            for name, simulated, plain in output(self.warpglass, "run", "--threads", "1", program):
                times[program.name, name].append((float(simulated), float(plain)))

        print(f"One thread; medians of {self.rounds} rounds, each the least processor time of three runs.")
        print("| Kernel | Simulated, ms | Loop, ms | Ratio | Its range | M warp instructions/s | Ratio to PoCL |")
        print("|---|---|---|---|---|---|---|")
        ratios: dict[str, list[float]] = defaultdict(list)
        rates = []
        for (family, name), pairs in times.items():
            ours, theirs = (median(column) for column in zip(*pairs))
            each = [pair[0] / pair[1] for pair in pairs]
            ratios["the textbook loops" if family == "textbook" else "the other loops"].append(median(each))
            rates.append(counts[name] / ours / 1e3)
            if name in compiled:
                ratios["PoCL"].append(ours / compiled[name])
            to_pocl = f"{ours / compiled[name]:.2f}" if name in compiled else ""
            spread = f"{median(each):.2f} | {min(each):.2f} to {max(each):.2f}"
            print(f"| {name:<11} | {ours:6.1f} | {theirs:6.1f} | {spread} | {rates[-1]:5.0f} | {to_pocl} |")
        for label, values in ratios.items():
            print(f"Geometric mean of the ratios to {label}: {geometric_mean(values):.2f}")
        print(f"Median rate: {median(rates):.0f} million warp instructions a second")

    def scaling(self) -> None:
        program, counts = self.build(HERE / "scaling.cu"), thread_counts()

        def milliseconds(threads: int) -> float:
            return float(output(self.warpglass, "run", "--threads", str(threads), program)[0][1])

        alone = milliseconds(1)
        for count in counts[1:]:
            # Processes that share nothing show what the host can give: its cores may be hyperthreads, or slow down.
            with ThreadPoolExecutor(count) as pool:
                ceiling = sum(alone / each for each in pool.map(milliseconds, [1] * count))
            gain = alone / milliseconds(count)
            print(f"Mandelbrot on {count} threads: {gain:.1f} times as fast; {count} processes do {ceiling:.1f} times")

    def check(self) -> None:
        program = self.build(HERE / "kernels" / "textbook.cu")
        for side in ("2048", "6656"):
            for name in ("run", "check"):
                figures = cost(self.warpglass, name, "--threads", "1", program, side, repeats=1)
                print("{} at side {}: {:.0f} ms, {:.0f} MB".format(name, side, *figures))
        self.launches_on_threads("check", program)

    def profile(self) -> None:
        program = self.build(HERE / "kernels" / "textbook.cu")
        instructions = 3 * sum(self.instructions(program).values())
        for name in ("profile", "trace"):
            milliseconds, _ = cost(self.warpglass, name, "--threads", "1", program, repeats=1)
            print(f"{name}: {instructions / milliseconds / 1e3:.1f} million warp instructions a second")
        self.launches_on_threads("profile", program)

    def launches_on_threads(self, command: str, program: Path) -> None:
        """The program's own loops have one thread, so only its launches are timed."""
        totals = []
        for count in thread_counts():
            lines = output(self.warpglass, command, "--threads", str(count), program, WALL="1")
            totals.append(sum(float(line[1]) for line in lines))
            print(f"{command} on {count} threads: {totals[-1]:.0f} ms, {totals[0] / totals[-1]:.1f} times as fast")

    def instruments(self) -> None:
        program = self.build(HERE / "selection.cu")
        plain = cost(self.warpglass, "run", program)[0]
        print(f"run: {plain:.0f} ms")
        for command in (["profile", "--kernel", "brief"], ["coverage"]):
            print(f"{' '.join(command)}: {cost(self.warpglass, *command, program)[0] / plain:.2f} times that")

    def programs(self) -> None:
        folder = HERE / "programs"
        programs: dict[str, list[str | Path]] = {"sort": [self.build(folder / "sort.cu")]}
        if (
            subprocess.run([self.python, "-c", "import torch, triton"], capture_output=True, check=False).returncode
            == 0
        ):
            for name in ("training_step", "generation", "attention"):
                programs[name] = [self.python, folder / f"{name}.py"]
        else:
            print("No times for PyTorch and Triton: run scripts/test-python --prepare.", file=sys.stderr)
        print(f"Whole processes, in seconds; medians of {self.rounds} rounds. Only warpglass's own cache starts empty.")
        print("| Program | Processor, cold | Warm | Ratio | Clock, cold | Warm |")
        print("|---|---|---|---|---|---|")
        for name, program in programs.items():
            command = [self.warpglass, "run", *program]
            output(*command)  # Python and Triton fill their caches.
            cold, warm, *clock = map(median, zip(*(cold_and_warm(*command) for _ in range(self.rounds))))
            print(f"| {name:<13} | {cold:5.1f} | {warm:5.1f} | {cold / warm:.2f} | {clock[0]:5.1f} | {clock[1]:5.1f} |")

    def start(self) -> None:
        launches, run = self.build(HERE / "launches.cu"), [self.warpglass, "run"]
        cases: list[tuple[str, list[str | Path]]] = [
            ("no CUDA, alone", [launches, "0"]),
            ("no CUDA, under warpglass", [*run, launches, "0"]),
            ("1 launch", [*run, launches, "1"]),
            ("100,000 launches", [*run, launches, "100000"]),
        ]
        for label, command in cases:
            print(f"{label}: {cost(*command)[0]:.1f} ms")  # A child's peak memory starts at ours, which hides theirs.


def conditions(warpglass: str) -> str:
    processor = Path("/proc/cpuinfo").read_text()
    model = ", ".join(re.findall(r"^(?:model name|cpu family|model)\s*: (.*)", processor, re.MULTILINE)[:3][::-1])
    widths = ["ssse3"] + [width for width, flag in [("avx2", "avx2"), ("avx512", "avx512vl")] if flag in processor]
    cache = Path(warpglass).parent.parent / "CMakeCache.txt"  # An installed one has none, and every width.
    if cache.exists():
        widths = re.findall(r"^WARPGLASS_USABLE_WIDTHS:INTERNAL=(.*)", cache.read_text(), re.MULTILINE)[0].split(";")
    ceiling = os.environ.get("WARPGLASS_SIMD")
    width = ceiling if ceiling in widths else widths[-1]
    return (
        f"{model} (name, model, family); {len(os.sched_getaffinity(0))} cores; {width}; load {os.getloadavg()[0]:.1f}"
    )


def main() -> None:
    parts = {"kernels": Bench.kernels, "scaling": Bench.scaling, "start": Bench.start, "check": Bench.check}
    parts["profile"] = Bench.profile
    parts["instruments"] = Bench.instruments
    parts["programs"] = Bench.programs
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--warpglass", required=True)
    parser.add_argument("--nvcc", default="nvcc")
    parser.add_argument("--python", default=python_with_frameworks(), help="one that has PyTorch and Triton")
    parser.add_argument("--folder", type=Path, default=HERE.parent / "build" / "bench", help="keeps the programs")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--only", choices=parts, action="append")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    bench = Bench(arguments.warpglass, arguments.nvcc, arguments.folder, arguments.rounds, arguments.python)
    print(conditions(arguments.warpglass))
    for name in arguments.only or parts:
        parts[name](bench)


if __name__ == "__main__":
    main()

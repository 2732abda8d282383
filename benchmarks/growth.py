"""Measures how each command's CPU time and peak memory grow when its job grows tenfold. docs/limits.md has the results.

A command also has a cost that no job changes, which would hide the growth. So each runs at size 1 too, and that is
taken off both. Every figure is the least of several runs, on a warm cache. Memory is the sum of the command's own peak
and the program's: the larger of the two would hide the smaller one's growth until it overtook.
"""

from __future__ import annotations

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
# The usual size of each job of growth.cu, and of those that only files have.
PROGRAM_JOBS = {
    "launches": 2000,
    "threads": 4_000_000,  # Size 1 already pays for a page of 2 MiB, so a job must fill several.
    "allocations": 1000,
    "tensors": 1000,
    "pool": 1000,
    "kernels": 300,
    "modules": 300,
    "events": 1000,
    "streams": 100,
    "graph_nodes": 1000,
}
FILE_JOBS = {"audit": {"kernels": 300, "files": 1000}, "sass": {"kernels": 300, "instructions": 1000}}
PROGRAM_COMMANDS = {
    "run": [],
    "check": ["--leak-check=no"],
    "check --nan": ["--leak-check=no"],
    "profile": [],
    "trace": [],
    "explain": [],
    "compare": [],
    "coverage": [],
    "debug": ["--batch", "--ex=run"],
}
# Tenfold, with room for logarithms and caches; and the least differences that are not noise.
MOST_GROWTH, LEAST_SECONDS, LEAST_MIB = 15, 0.02, 2.0


class Cost(NamedTuple):
    seconds: float
    mib: float


def ptx_kernel(name: str, additions: int) -> str:
    steps = "ld.global.u32 v, [p]; add.u32 v, v, 1; st.global.u32 [p], v;"
    if additions > 1:
        steps = steps.replace("global", "volatile.global") * additions
    return f""".visible .entry {name}(.param .u64 buffer) {{
  .reg .u64 p; .reg .u32 v, t;
  .loc 1 1 0
  ld.param.u64 p, [buffer]; cvta.to.global.u64 p, p;
  mov.u32 v, %ctaid.x; mov.u32 t, %tid.x; mad.lo.u32 v, v, 32, t; mad.wide.u32 p, v, 4, p;
  {steps} ret;
}}
"""


def peak_mib(status: Path) -> float:
    """From a process's status file, which has no peak once the process has ended."""
    found = re.search(r"VmHWM:\s*(\d+)", status.read_text())
    return int(found[1]) / 1024 if found else 0


class Bench:
    def __init__(self, warpglass: Path, nvcc: str, folder: Path, repeats: int) -> None:
        self.warpglass, self.nvcc, self.folder, self.repeats = warpglass, nvcc, folder, repeats
        self.program, self.status = folder / "growth", folder / "status"
        libraries = f"-L{warpglass.parents[1]}/lib/warpglass"
        subprocess.run(
            [nvcc, "-O2", "-lineinfo", HERE / "growth.cu", libraries, "-lcuda", "-o", self.program], check=True
        )

    def cubin(self, kernels: int = 1, instructions: int = 1) -> Path:
        path = self.folder / f"{kernels}-{instructions}.cubin"
        if not path.exists():
            body = "".join(ptx_kernel(f"k{index}", instructions // 3) for index in range(kernels))
            source = path.with_suffix(".ptx")
            source.write_text(f'.version 8.0\n.target sm_90\n.address_size 64\n.file 1 "{source}"\n{body}')
            subprocess.run([self.nvcc, "-cubin", "-lineinfo", "-arch=sm_90", source, "-o", path], check=True)
        return path

    def files(self, count: int) -> Path:
        folder, content = self.folder / f"{count}-files", self.cubin().read_bytes()
        folder.mkdir(exist_ok=True)
        for index in range(count):
            (folder / f"{index}.cubin").write_bytes(content)
        return folder

    def arguments(self, command: str, job: str, size: int) -> list[str | Path]:
        kernels = size if job == "kernels" else 1
        if command == "audit":
            return ["--gpu=h100", self.files(size) if job == "files" else self.cubin(kernels)]
        if command == "sass":
            return [self.cubin(kernels, size if job == "instructions" else 1), "k0"]
        programs = [self.program] * (2 if command == "compare" else 1)
        return ["--gpu=h100", *PROGRAM_COMMANDS[command], *programs, job, str(size), self.cubin(kernels), self.status]

    def measure(self, command: str, job: str, size: int) -> Cost:
        report: list[str | Path] = [] if command == "debug" else ["--json", self.folder / "report.json"]
        line = [self.warpglass, *command.split(), *report, *self.arguments(command, job, size)]
        costs = []
        for _ in range(self.repeats):
            self.status.write_text("")
            with tempfile.TemporaryFile("w+") as errors:
                process, own_mib = subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=errors), 0.0
                while (ended := os.wait4(process.pid, os.WNOHANG))[0] == 0:
                    own_mib = max(own_mib, peak_mib(Path(f"/proc/{process.pid}/status")))
                    time.sleep(0.001)
                _, process.returncode, usage = ended
                if process.returncode != 0:
                    errors.seek(0)
                    sys.exit(f"{command} failed on {size} {job}:\n{errors.read()}")
            costs.append(Cost(usage.ru_utime + usage.ru_stime, own_mib + peak_mib(self.status)))
        return Cost(min(cost.seconds for cost in costs), min(cost.mib for cost in costs))


def growth(fixed: float, usual: float, large: float, least: float) -> float:
    return max(large - fixed, least) / max(usual - fixed, least)


def grows_too_fast(bench: Bench, command: str, job: str, size: int) -> bool:
    """It also prints the job's row."""
    fixed, usual, large = (bench.measure(command, job, each) for each in (1, size, 10 * size))
    in_time = growth(fixed.seconds, usual.seconds, large.seconds, LEAST_SECONDS)
    in_memory = growth(fixed.mib, usual.mib, large.mib, LEAST_MIB)
    print(
        f"| `{command}` | {job} | {size:,} | {usual.seconds:.2f} | {large.seconds:.2f} | {in_time:.1f}"
        f" | {usual.mib:.0f} | {large.mib:.0f} | {in_memory:.1f} |",
        flush=True,
    )
    return max(in_time, in_memory) > MOST_GROWTH


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--warpglass", type=Path, default=HERE.parent / "build/bin/warpglass")
    parser.add_argument("--nvcc", default="nvcc")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--command", action="append", help="only this one; may be repeated")
    parser.add_argument("--job", action="append", help="only this one; may be repeated")
    options = parser.parse_args()

    too_fast = False
    print(
        "| Command | Job | Usual size | CPU s | At ten times | Growth | MiB | At ten times | Growth |",
        "|---" * 9 + "|",
        sep="\n",
    )
    with tempfile.TemporaryDirectory() as folder:
        os.environ.setdefault("WARPGLASS_CACHE", f"{folder}/cache")
        bench = Bench(options.warpglass.resolve(), options.nvcc, Path(folder), options.repeats)
        for command, jobs in {**dict.fromkeys(PROGRAM_COMMANDS, PROGRAM_JOBS), **FILE_JOBS}.items():
            for job, size in jobs.items():
                if command not in (options.command or [command]) or job not in (options.job or [job]):
                    continue
                if grows_too_fast(bench, command, job, size):
                    too_fast = True
                    # The next size tells a step that is taken once from a cost that keeps growing.
                    grows_too_fast(bench, command, job, 10 * size)
    return int(too_fast)


if __name__ == "__main__":
    sys.exit(main())

#!/usr/bin/env python3
"""Compares the durations that `warpglass profile --cold` predicts with those that Nsight Compute measured.

    benchmarks/accuracy.py score held_out      # needs no GPU
    benchmarks/accuracy.py record held_out     # on a card, with ncu
    benchmarks/accuracy.py events development  # what events read under `run`, against `profile`

A set is a folder of benchmarks/accuracy. Each CUDA program prints one name for each launch. The launches of a Python
program are paired in order, so it needs the releases that it was recorded with: give --python.
"""

from __future__ import annotations

import argparse
import csv
import json
import math
import os
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SETS = ROOT / "benchmarks" / "accuracy"
DURATION = "gpu__time_duration.sum"
METRICS = [
    DURATION,
    "sm__cycles_elapsed.max",
    "sm__cycles_active.avg",
    "smsp__inst_executed.sum",
    "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum",
    "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum",
    "l1tex__data_pipe_lsu_wavefronts.sum",
    "l1tex__t_sector_hit_rate.pct",
    "lts__t_sectors_srcunit_tex_op_read.sum",
    "dram__bytes_read.sum",
    "dram__bytes_write.sum",
]
Launches = dict[str, dict[str, float]]


def build(source: Path, options: argparse.Namespace) -> list[Path]:
    """Returns the command that runs it."""
    if source.suffix == ".py":
        return [options.python, source]
    program: Path = options.programs / f"{source.parent.name}-{source.stem}"
    linked = []
    if options.action == "events":
        program = program.with_name(f"{program.name}-events")
        linked = [str(SETS / "events.cu"), "-Xlinker=--wrap=__cudaLaunchKernel"]
    if options.prebuilt or (program.exists() and program.stat().st_mtime > source.stat().st_mtime):
        return [program]
    program.parent.mkdir(parents=True, exist_ok=True)
    target = f"-gencode=arch=compute_{options.arch},code=sm_{options.arch}"
    subprocess.run(
        [options.nvcc, "-std=c++17", "-O2", "-w", "--extended-lambda", target, source, *linked, "-o", program],
        check=True,
    )
    return [program]


def measure(program: list[Path]) -> Launches:
    """One run under Nsight Compute, which flushes the caches before each launch."""
    with tempfile.NamedTemporaryFile("r") as log:
        command = ["ncu", "--clock-control=none", "--csv", "--page=raw", "--print-units=base", "--log-file", log.name]
        done = subprocess.run(
            [*command, "--metrics", ",".join(METRICS), *map(str, program)],
            check=True,
            stdout=subprocess.PIPE,
            text=True,
        )
        rows = list(csv.DictReader(line for line in log if line.startswith('"')))[1:]  # The first holds units.
    launches = [{metric: float(row[metric].replace(",", "")) for metric in METRICS} for row in rows]
    if program[-1].suffix == ".py":
        working = [(row["Kernel Name"], metrics) for row, metrics in zip(rows, launches) if does_work(metrics)]
        return {f"{i}_{short_name(kernel)}": metrics for i, (kernel, metrics) in enumerate(working)}
    return named(program[0], done.stdout, launches)


def short_name(kernel: str) -> str:
    return kernel.replace("<unnamed>", "").split("(")[0].split("<")[0].split("::")[-1].split()[-1][:36]


def predict(program: list[Path], options: argparse.Namespace) -> list[dict[str, float]]:
    with tempfile.NamedTemporaryFile("r") as report:
        command = [options.warpglass, "profile", "--gpu", options.gpu, "--cold", "--json", report.name, *program]
        subprocess.run(command, check=True, capture_output=True)
        return [launch["metrics"] for launch in json.load(report)["launches"]]


def named(program: Path, output: str, launches: list[dict[str, float]]) -> Launches:
    names = output.splitlines()
    if len(set(names)) != len(launches):
        raise SystemExit(f"{program} printed {len(set(names))} distinct names for {len(launches)} launches")
    return dict(zip(names, launches))


def record_path(source: Path, options: argparse.Namespace) -> Path:
    return source.parent / str(options.gpu) / f"{source.stem}.json"


def record(sources: list[Path], options: argparse.Namespace) -> None:
    for source in sources:
        runs = [measure(build(source, options)) for _ in range(options.runs)]
        medians = {name: {m: statistics.median(run[name][m] for run in runs) for m in METRICS} for name in runs[0]}
        path = record_path(source, options)
        path.parent.mkdir(exist_ok=True)
        path.write_text("{\n" + ",\n".join(f'"{name}": {json.dumps(m)}' for name, m in medians.items()) + "\n}\n")


def processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def does_work(metrics: dict[str, float]) -> bool:
    """PyTorch's compiler makes tiny launches or not, as its caches decide."""
    return metrics["smsp__inst_executed.sum"] >= 1000


def summarise(errors: list[float]) -> None:
    errors.sort()
    tail = errors[math.ceil(0.9 * len(errors)) - 1]
    mean = statistics.mean(errors)
    print(f"{len(errors)} launches: mean {mean:.1%}, 90th percentile {tail:.1%}, worst {errors[-1]:.1%}")


def score(sources: list[Path], options: argparse.Namespace) -> None:
    errors = []
    instructions = seconds = 0.0
    for source in sources:
        program = build(source, options)
        seconds -= processor_seconds()
        predicted = predict(program, options)
        seconds += processor_seconds()
        instructions += sum(metrics["smsp__inst_executed.sum"] for metrics in predicted)
        recorded = json.loads(record_path(source, options).read_text())
        if source.suffix == ".py":
            predicted = [metrics for metrics in predicted if does_work(metrics)]
            recorded = {name: metrics for name, metrics in recorded.items() if does_work(metrics)}
        if len(recorded) != len(predicted):
            raise SystemExit(f"{source} made {len(predicted)} launches, and {len(recorded)} on the card")
        for (name, measured), metrics in zip(recorded.items(), predicted):
            error = metrics[DURATION] / measured[DURATION] - 1
            errors.append(abs(error))
            print(f"{name:44} card {measured[DURATION] / 1e3:8.1f} us {error:+8.1%}")
    summarise(errors)
    print(f"{instructions / seconds / 1e6:.1f} million warp instructions for each second of processor time")


def read_events(command: str, program: list[Path], options: argparse.Namespace) -> list[float]:
    """Loading a kernel would hide the time of its first launch."""
    done = subprocess.run(
        [options.warpglass, command, "--gpu", options.gpu, *program],
        check=True,
        capture_output=True,
        text=True,
        env={**os.environ, "CUDA_MODULE_LOADING": "EAGER"},
    )
    return [float(line.split()[-1]) for line in done.stdout.splitlines() if line.startswith("events read")]


def compare_events(sources: list[Path], options: argparse.Namespace) -> None:
    errors = []
    for source in (source for source in sources if source.suffix == ".cu"):
        program = build(source, options)
        pairs = zip(read_events("run", program, options), read_events("profile", program, options))
        for number, (sampled, whole) in enumerate(pairs):
            errors.append(abs(sampled / whole - 1))
            print(f"{source.stem:24} {number:3} profile {whole * 1e3:8.1f} us {sampled / whole - 1:+8.1%}")
    if not errors:
        raise SystemExit("events are compared in CUDA programs, and none was chosen")
    summarise(errors)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("action", choices=["score", "record", "events", "build"])
    parser.add_argument(
        "set", choices=sorted(path.name for path in SETS.iterdir() if path.is_dir() and path.name != "__pycache__")
    )
    parser.add_argument("only", nargs="*", help="programs of the set; all by default")
    parser.add_argument("--gpu", default="h200", help="the profile, which also names the folder of records")
    parser.add_argument("--arch", default="90a", help="what to compile for")
    parser.add_argument("--runs", type=int, default=3, help="a record is the median of so many")
    parser.add_argument("--programs", type=Path, default=ROOT / "build" / "accuracy", help="where programs are built")
    parser.add_argument("--nvcc", default="nvcc")
    parser.add_argument("--python", type=Path, default=sys.executable, help="with PyTorch 2.11.0 and Triton 3.6.0")
    parser.add_argument("--warpglass", default=ROOT / "build" / "bin" / "warpglass")
    parser.add_argument("--prebuilt", action="store_true", help="take the programs as they are")
    options = parser.parse_args()
    sources = sorted(path for path in (SETS / options.set).iterdir() if path.suffix in (".cu", ".py"))
    sources = [path for path in sources if path.stem in (options.only or [path.stem])]
    if not sources:
        parser.error(f"{options.set} has no such program")
    if options.action == "build":
        for source in sources:
            build(source, options)
    else:
        {"score": score, "record": record, "events": compare_events}[options.action](sources, options)


if __name__ == "__main__":
    main()

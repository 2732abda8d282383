"""What `import torch` and one addition cost on the simulated GPU, beyond the same on the CPU with no simulator.

Run it with a Python that has PyTorch: python benchmarks/python_start.py build/bin/warpglass
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time

PROGRAM = "import torch; x = torch.ones(1000, device='{}'); assert (x + x).cpu()[0] == 2"
RUNS = 5


def measure(command: list[str], cache: str) -> tuple[float, float, float]:
    """Seconds on the clock, seconds of processor time, and the peak of its largest process in MB."""
    start = time.perf_counter()
    child = subprocess.Popen(command, env={**os.environ, "WARPGLASS_CACHE": cache})
    _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        sys.exit(f"{command} failed")
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def main() -> None:
    simulated = [sys.argv[1], "run", sys.executable, "-c", PROGRAM.format("cuda")]
    commands = {"CPU": [sys.executable, "-c", PROGRAM.format("cpu")], "cold cache": simulated, "warm cache": simulated}
    runs: dict[str, list[tuple[float, float, float]]] = {name: [] for name in commands}
    for _ in range(RUNS):
        with tempfile.TemporaryDirectory() as cache:
            for name, command in commands.items():
                runs[name].append(measure(command, cache))
    print(f"Medians of {RUNS} runs, at a load of {os.getloadavg()[0]:.1f}")
    for name, each in runs.items():
        clock, processor, memory = map(statistics.median, zip(*each))
        print(f"{name:12}{clock:6.2f} s{processor:6.2f} s of processor time{memory:6.0f} MB")


if __name__ == "__main__":
    main()

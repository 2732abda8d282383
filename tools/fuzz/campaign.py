"""Runs the fuzz targets one after another, and counts what each has had. `make fuzz` calls it.

The build folder keeps the corpus, the totals, and each input that broke a target, so a later run goes on from there.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from seeds import Tools, write_seeds

# A kernel reaches far more code than a parser does.
SHARES = {"kernel": 6, "checked_kernel": 4, "timed_kernel": 4, "cubin": 2, "module": 2, "cache": 0.2, "record": 0.5}
LIMITS = ("-timeout=25", "-rss_limit_mb=3072", "-malloc_limit_mb=1100")
# The simulator's state lasts as long as its process, by design, so leaks are not sought.
ASAN_OPTIONS = "detect_leaks=0:handle_abort=1:malloc_context_size=0"


def fuzz(build: Path, target: str, seconds: int) -> dict[str, float]:
    work = build / "fuzzing"
    corpus, log = work / "corpus" / target, work / f"{target}.log"
    corpus.mkdir(parents=True, exist_ok=True)
    is_kernel = target.endswith("kernel")
    command = [
        str(build / "tools/fuzz"),
        *LIMITS,
        f"-max_total_time={seconds}",
        f"-artifact_prefix={work}/found/{target}-",
        "-print_final_stats=1",
        str(corpus),
        str(work / "seeds" / ("kernel" if is_kernel else target)),
    ]
    with tempfile.TemporaryDirectory() as scratch, log.open("w") as output:
        variables = {"FUZZ_TARGET": target, "TMPDIR": scratch, "ASAN_OPTIONS": ASAN_OPTIONS}
        child = subprocess.Popen(command, stderr=output, env={**os.environ, **variables})
        _, status, usage = os.wait4(child.pid, 0)
    executions = re.findall(r"number_of_executed_units: (\d+)", log.read_text(errors="replace"))
    if status != 0:
        print(f"{target} failed; see {log}", file=sys.stderr)
    cpu_seconds = usage.ru_utime + usage.ru_stime
    return {"cpu_seconds": cpu_seconds, "executions": sum(map(int, executions)), "failures": status != 0}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("targets", nargs="*", help="by default, all")
    parser.add_argument("--seconds", type=float, default=3600, help="for all the targets together")
    options = parser.parse_intermixed_args()

    work = options.build / "fuzzing"
    (work / "found").mkdir(parents=True, exist_ok=True)
    if not (work / "seeds").exists():
        tools = dict(re.findall(r"WARPGLASS_(\w+):FILEPATH=(.*)", (options.build / "CMakeCache.txt").read_text()))
        with tempfile.TemporaryDirectory() as folder:
            write_seeds(Tools(Path(tools["NVCC"]), Path(tools["NVDISASM"]), Path(folder)), work / "seeds")
    known = subprocess.run([options.build / "tools/fuzz"], capture_output=True, text=True, check=False).stdout.split()
    if not known:
        parser.error(f"{options.build}/tools/fuzz names no targets; run it to see why")
    targets = options.targets or known
    if unknown := set(targets) - set(known):
        parser.error(f"no target is called {', '.join(unknown)}; choose from {', '.join(known)}")

    ledger = work / "totals.json"
    totals = json.loads(ledger.read_text()) if ledger.exists() else {}
    failed = False
    for target in targets:
        share = SHARES.get(target, 1) / sum(SHARES.get(each, 1) for each in targets)
        result = fuzz(options.build, target, max(1, round(options.seconds * share)))
        failed = failed or bool(result["failures"])
        totals[target] = {key: totals.get(target, {}).get(key, 0) + value for key, value in result.items()}
        ledger.write_text(json.dumps(totals, indent=1))
    print("| Target | CPU seconds | Executions | Failures |\n|---|---|---|---|")
    for target, total in totals.items():
        print(f"| `{target}` | {total['cpu_seconds']:,.0f} | {total['executions']:,} | {total['failures']} |")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())

#!/usr/bin/env python3
"""Measures `warpglass check` on a correct program, by taking away or weakening one synchronisation at a time.

Build the program with its PTX alone, uncompressed: -gencode=arch=compute_90a,code=compute_90a --no-compress -lineinfo
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

# A pattern, and what it becomes. Each must fit in the bytes of the old text.
RULES = [
    (rb"\b(?:bar|barrier)\.(?:sync|arrive)\b[^;]*;", b""),
    (rb"\bbarrier\.cluster\.wait[^;]*;", b""),
    (rb"\b(?:fence\.(?:proxy\.async|acq_rel|sc)|membar)[^;]*;", b""),
    (rb"\b(?:cp\.async(?:\.bulk)?|wgmma)\.wait_(?:group|all)[^;]*;", b""),
    (rb"\bcp\.async(?:\.bulk)?\.commit_group;", b""),
    (rb"\bmbarrier\.(?:try|test)_wait\S*\s+(%?\w+),[^;]*;", rb"setp.eq.u32 \1,0,0;"),
    (rb"\b(?:cp\.async\.)?mbarrier\.arrive\S*\s+(?:_|\[)[^;]*;", b""),
    (rb"\bgriddepcontrol\.wait;", b""),
]
COUNTED_WAIT = rb"\b((?:cp\.async(?:\.bulk)?|wgmma)\.wait_group\S*\s+)([0-8]);"
GUARD = re.compile(rb"@!?%?\w+\s+\Z")


@dataclass
class Mutant:
    start: int
    old: bytes
    new: bytes

    def applied(self, program: bytes, new: bytes) -> bytes:
        start = self.start
        if not new and (guard := GUARD.search(program[start - 24 : start])):
            start -= len(guard[0])
        end = self.start + len(self.old)
        return program[:start] + new.ljust(end - start) + program[end:]


def mutants_of(program: bytes) -> Iterator[Mutant]:
    for pattern, replacement in RULES:
        for found in re.finditer(pattern, program):
            yield Mutant(found.start(), found[0], found.expand(replacement))
    for found in re.finditer(COUNTED_WAIT, program):
        yield Mutant(found.start(), found[0], b"%s%d;" % (found[1], int(found[2]) + 1))


def place_of(mutant: Mutant, program: bytes) -> str:
    """The source lines that the instruction is inlined through, as the PTX gives them."""
    files = dict(re.findall(rb'\.file\s+(\d+) "(?:[^"]*/)?([^"]*)"', program))
    callers = {}
    place = None
    for found in re.finditer(rb"\.loc\s+(\d+ \d+ \d+)(?:,[^\n]*inlined_at (\d+ \d+ \d+))?", program[: mutant.start]):
        place = found[1]
        callers[place] = found[2]
    lines = []
    while place is not None:
        file, number, _ = place.split()
        lines.append(f"{files.get(file, b'?').decode()}:{number.decode()}")
        place = callers.pop(place, None)
    return " < ".join(lines)


def check(program: bytes, options: argparse.Namespace) -> tuple[int, list[str]]:
    """The exit status, and the kinds of the findings."""
    with tempfile.TemporaryDirectory() as folder:
        path, report = Path(folder) / "program", Path(folder) / "report.json"
        path.write_bytes(program)
        path.chmod(0o700)
        command = [options.warpglass, "check", "--gpu", "h100", "--leak-check", "no", "--timeout", "60"]
        done = subprocess.run([*command, "--json", report, path, *options.arguments], capture_output=True, check=False)
        return done.returncode, [finding["kind"] for finding in json.loads(report.read_text()).get("findings", [])]


def outcome_of(mutant: Mutant, program: bytes, options: argparse.Namespace) -> str:
    status, kinds = check(mutant.applied(program, mutant.new), options)
    if kinds and "api-error" not in kinds:
        return "reported"
    if status != 0:
        return "failed"
    return "survived" if check(mutant.applied(program, b"trap;"), options)[0] != 0 else "not run"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--warpglass", default="warpglass")
    parser.add_argument("program", type=Path)
    parser.add_argument("arguments", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    program = options.program.read_bytes()
    mutants = sorted(mutants_of(program), key=lambda mutant: mutant.start)
    if not mutants:
        return print_error("the program has no readable PTX that synchronises; see --help for how to build it")
    if check(program, options) != (0, []):
        return print_error("the program does not pass `warpglass check` as it is")
    outcomes: Counter[str] = Counter()
    for number, mutant in enumerate(mutants):
        outcome = outcome_of(mutant, program, options)
        outcomes[outcome] += 1
        old, new = (" ".join(words.decode().split()) for words in (mutant.old, mutant.new))
        print(f"{number:3} {outcome:8} {old} -> {new or 'nothing'}  at {place_of(mutant, program)}", flush=True)
    print(", ".join(f"{count} {outcome}" for outcome, count in sorted(outcomes.items())))
    return 0


def print_error(message: str) -> int:
    print(f"mutate.py: {message}", file=sys.stderr)
    return 2


if __name__ == "__main__":
    sys.exit(main())

"""The ```console blocks of a page, as commands and what they print.

A line that starts with `$ ` is a command, and the lines after it are its standard output and error. A line of `...`
stands for any lines, and `...` within a line for any text in it. Blank lines do not count. A command must succeed,
unless the next is `echo $?`.
"""

import re
from dataclasses import dataclass, field

STATUS = "echo $?"


@dataclass
class Command:
    line: str
    expected: list = field(default_factory=list)


def lines_of(text):
    return [line.rstrip() for line in text.splitlines() if line.strip()]


def commands_in(page):
    commands = []
    for block in re.findall(r"^```console\n(.*?)^```", page, re.MULTILINE | re.DOTALL):
        if not block.startswith("$ "):
            raise ValueError(f"a console block must start with a command:\n{block}")
        for line in lines_of(block):
            if line.startswith("$ "):
                commands.append(Command(line[2:]))
            else:
                commands[-1].expected.append(line)
    return commands


def first_mismatch(expected, output):
    """The first expected line that the output lacks, words for output that is left over, or None."""
    lines = lines_of(output)
    places = {0}  # How many lines the expected ones so far may have taken.
    for wanted in expected:
        if wanted.strip() == "...":
            places = set(range(min(places), len(lines) + 1))
            continue
        pattern = re.compile(".*".join(map(re.escape, wanted.split("..."))))
        places = {at + 1 for at in places if at < len(lines) and pattern.fullmatch(lines[at])}
        if not places:
            return wanted
    return None if len(lines) in places else "the end of the output"


def script_of(commands):
    """For bash. After each command it prints a zero byte, the status and another zero byte, and keeps `$?`."""
    report = """status=$?; printf '\\0%s\\0' $status; (exit $status)"""
    return "exec 2>&1 </dev/null\n" + "".join(f"{command.line}\n{report}\n" for command in commands)


def results_in(output):
    """What that script printed, as the output and status of each command."""
    parts = output.split("\0")
    return list(zip(parts[:-1:2], map(int, parts[1::2])))

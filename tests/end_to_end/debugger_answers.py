"""Asks a debugger for the variables at the stops that the programs in debugged/ mark, and prints its answers.

A comment `// 3 if k == 1: a; up; b` is the third stop of the thread that the file's first line names. To record a card:

    nvcc -G -arch=sm_90 debugged/calls.cu -o calls
    python3 debugger_answers.py debugged/calls.cu ./calls cuda-gdb > debugged/calls.h200.txt
"""

import re
import subprocess
import sys
from pathlib import Path


def commands_for(source):
    lines = source.read_text().splitlines()
    thread = lines[0].removeprefix("// thread: ")
    marks = ((re.search(r"// (\d+)(?: if (.*?))?: (.*)", line), number) for number, line in enumerate(lines, 1))
    stops = sorted((int(mark[1]), number, mark[2], mark[3].split("; ")) for mark, number in marks if mark)
    yield "set breakpoint pending on"
    for order, number, condition, questions in stops:
        yield f"tbreak {source.name}:{number} if {thread}" + (f" && {condition}" if condition else "")
        yield "run" if order == 1 else "continue"
        for question in questions:
            yield "up" if question == "up" else f"echo @@ {order}: {question}\\n"
            if question != "up":
                yield f"print {question}"


def answers(source, program, debugger):
    """One line for each question, as `3: a = 5`."""
    options = [word for command in commands_for(source) for word in ("-ex", command)]
    command = [*debugger, "--batch", *options, program]
    output = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=600).stdout
    return [f"{question} = {answer}" for question, answer in re.findall(r"^@@ (.*)\n(?:\$\d+ = )?(.*)", output, re.M)]


if __name__ == "__main__":
    print(*answers(Path(sys.argv[1]), sys.argv[2], sys.argv[3:]), sep="\n")

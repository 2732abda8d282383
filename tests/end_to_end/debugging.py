"""What the debugger's tests share."""

import os
import re
import select
import subprocess

from harness import HERE, WARPGLASS, build, line_with, target

PROMPT = "(warpglass) "
STOPPED = HERE / "stopped.cu"


def stopped(flag="-lineinfo"):
    return build(STOPPED, target(90), flag, "-g")


def line_of(mark, source=STOPPED):
    return line_with(source, f"{mark}\n")


def at(mark):
    return f"{STOPPED.name}:{line_of('@' + mark)}"


def read_until(descriptor, pattern):
    said = ""
    while not re.search(pattern, said):
        if not select.select([descriptor], [], [], 300)[0] or not (more := os.read(descriptor, 1 << 16)):
            raise AssertionError(f"{pattern!r} never came after:\n{said}")
        said += more.decode(errors="replace")
    return said


class Debugger:
    """Takes commands through a pipe. What the program prints is among its answers."""

    def __init__(self, *arguments):
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        self.process = subprocess.Popen([WARPGLASS, "debug", *map(str, arguments)], bufsize=0, **streams)
        self.answer()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.communicate(b"quit\n", timeout=60)

    def answer(self):
        return read_until(self.process.stdout.fileno(), re.escape(PROMPT) + r"\Z").removesuffix(PROMPT)

    def __call__(self, *commands):
        """The answer to the last."""
        for command in commands:
            self.process.stdin.write(f"{command}\n".encode())
            said = self.answer()
        return said

    def value(self, expression):
        return re.sub(r"^\$\d+ = ", "", self(f"print {expression}")).strip()

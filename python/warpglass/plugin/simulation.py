"""One worker's process, as the supervisor sees it."""

from __future__ import annotations

import contextlib
import json
import os
import re
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from warpglass import launcher
from warpglass.plugin.channel import Channel

SCRIPT = str(Path(__file__).with_name("start.py"))
GRACE_SECONDS = 3


@dataclass(frozen=True)
class Command:
    """How to run a program on one GPU."""

    options: list[str]
    check_options: list[str] | None  # None if nothing is checked.
    folder: Path
    variables: dict[str, str]

    def allows(self, flaw: str) -> bool:
        words = " ".join([*self.options, *(self.check_options or [])])
        return any(flaw in kinds.split(",") for kinds in re.findall(r"--allow[= ](\S+)", words))

    def line(self, *program: str) -> list[str]:
        verb = ["check", *self.check_options] if self.check_options is not None else ["run"]
        # A test, or all the tests of one process, may have no use for the GPU.
        return [launcher.COMMAND, *verb, "--hand-over", "--allow=no-launch", *self.options, "--", *program]


@dataclass(frozen=True)
class Ending:
    status: int
    words: str


def worker_program() -> list[str]:
    flags = ["-O"] * sys.flags.optimize + ["-B"] * sys.dont_write_bytecode + [f"-W{rule}" for rule in sys.warnoptions]
    return [sys.executable, *flags, SCRIPT]


class Simulation:
    def __init__(self, command: Command, orders: dict[str, object]) -> None:
        self.command = command
        self.last_words: list[str] = []
        self.has_launched = False
        self.resources = contextlib.ExitStack()
        self.errors = self.resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        ours, theirs = socket.socketpair()
        self.resources.enter_context(ours)
        watched, held = os.pipe()
        self.lifeline = self.resources.enter_context(open(held, "wb"))  # noqa: SIM115
        inherited = [theirs.detach(), watched, os.dup(2)]
        try:
            self.process = subprocess.Popen(
                command.line(*worker_program(), *map(str, inherited)),
                cwd=command.folder,
                env=command.variables | {"WARPGLASS_PYTEST_PATH": json.dumps(list(map(str, sys.path)))},
                stderr=self.errors,
                pass_fds=inherited,
            )
        finally:
            for descriptor in inherited:
                os.close(descriptor)
        self.channel = Channel(ours, lambda: self.process.poll() is None)
        self.channel.send("orders", orders)

    def messages(self) -> Iterator[list[Any]]:
        """Those that concern the supervisor, until the worker ends."""
        while (message := self.channel.receive()) is not None:
            if message[0] == "launched":
                self.has_launched = True
            elif message[0] == "abort":
                self.last_words.append(message[1])
            else:
                yield message

    def wait(self) -> Ending:
        """Once `messages` has ended. The command reports what the worker has not taken over, such as its stop."""
        with self.resources:
            status = self.process.wait()
            self.errors.seek(0)
            words = "\n".join([*self.last_words, self.errors.read().decode(errors="replace")]).strip()
        return Ending(status or len(self.last_words), words)

    def abandon(self) -> Ending:
        """Gives the worker a moment to end its fixtures."""
        with contextlib.suppress(OSError):
            self.channel.end.shutdown(socket.SHUT_RDWR)
        try:
            self.process.wait(GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            self.process.terminate()  # The command passes it on, and names the kernel that was running.
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.process.wait(GRACE_SECONDS)
        self.lifeline.close()
        return self.wait()

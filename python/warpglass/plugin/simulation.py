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

    def line(self, *program: str, check: bool = True) -> list[str]:
        verb = ["check", *self.check_options] if check and self.check_options is not None else ["run"]
        # A test, or all the tests of one process, may have no use for the GPU.
        return [launcher.COMMAND, *verb, "--allow=no-launch", *self.options, "--", *program]


@dataclass(frozen=True)
class Ending:
    status: int
    words: str


def readable(output: bytes) -> str:
    """Without the lines that name the worker as the process concerned, or say that `check` found nothing."""
    lines = output.decode(errors="replace").splitlines()
    silence = ("warpglass: no findings", "warpglass: nothing to check")
    kept = (line for line in lines if not line.startswith(silence) and not names_worker(line))
    return "\n".join(kept).strip()


def tells_of_launch(records: Path) -> bool:
    """The other end is records::note_launch."""
    return b'"kind":"launch"' in records.read_bytes()


def messages_in(words: str) -> list[str]:
    return re.split(r"\n(?=warpglass: )", words)


def names_worker(line: str) -> bool:
    return line.startswith("  in: ") and " ".join(worker_program())[:150] in line


def worker_program() -> list[str]:
    flags = ["-O"] * sys.flags.optimize + ["-B"] * sys.dont_write_bytecode + [f"-W{rule}" for rule in sys.warnoptions]
    return [sys.executable, *flags, SCRIPT]


class Simulation:
    def __init__(self, command: Command, orders: dict[str, object]) -> None:
        self.command = command
        self.spool: Path | None = None
        self.last_words: list[str] = []
        self.has_launched = False
        self.told: set[str] = set()  # The messages that tests have got.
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
            if message[0] == "spool":
                self.spool = Path(message[1])
            elif message[0] == "examine":
                self.channel.send("verdict", *self.examine(check=message[1]))
            elif message[0] == "abort":
                self.last_words.append(message[1])
            else:
                yield message

    def examine(self, *, check: bool) -> tuple[bool, str]:
        """Takes what the run's processes have recorded, and returns whether that is a failure, and its text.

        The records are handed to a second command as its own, so that it judges and words them as it always does.
        A process opens its file anew for each record, so the files can be moved away.
        """
        files = list(self.spool.iterdir()) if self.spool is not None and self.spool.is_dir() else []
        fresh = [file for file in files if file.suffix in (".records", ".frames")]
        if not fresh:
            return False, ""
        with tempfile.TemporaryDirectory(dir=fresh[0].parents[1]) as batch:
            for file in fresh:
                file.rename(Path(batch, file.name))
            for file in files:
                if file.suffix == ".blob":
                    Path(batch, file.name).symlink_to(file)
            hand_over = ["/bin/sh", "-c", 'command -p mv -- "$0"/* "$WARPGLASS_SPOOL"', batch]
            self.has_launched = self.has_launched or any(map(tells_of_launch, Path(batch).glob("*.records")))
            # A command around pytest hears nothing of a test that is not to be checked.
            variables = self.command.variables | ({} if check else {"WARPGLASS_SPOOL": ""})
            done = subprocess.run(
                self.command.line(*hand_over, check=check),
                cwd=self.command.folder,
                env=variables,
                stdin=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
            )
        words = readable(done.stderr)
        self.told.update(messages_in(words))
        return done.returncode != 0, words

    def wait(self) -> Ending:
        """Once `messages` has ended. The command reports what the worker left in the spool, such as its stop."""
        with self.resources:
            status = self.process.wait()
            self.errors.seek(0)
            # The command tells of a child's stop as it happens, and its test has had that message too.
            fresh = [words for words in messages_in(readable(self.errors.read())) if not self.is_old_news(words)]
            words = "\n".join([*self.last_words, *fresh]).strip()
        return Ending(status or len(self.last_words), words)

    def is_old_news(self, message: str) -> bool:
        return message in self.told and "\n  in: " in message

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

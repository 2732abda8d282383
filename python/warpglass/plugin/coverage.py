"""--warpglass-cov. Each worker's command keeps its counts in one folder, and `warpglass coverage` reports on that."""

from __future__ import annotations

import subprocess
import tempfile
from pathlib import Path

import pytest

from warpglass import launcher

KINDS = ("lcov", "html", "json")


def is_wanted(options: object) -> bool:
    return bool(getattr(options, "warpglass_cov", False) or getattr(options, "warpglass_cov_report", None))


class Coverage:
    def __init__(self, config: pytest.Config) -> None:
        self.start = config.invocation_params.dir
        self.files: dict[str, Path] = {}
        for wanted in config.known_args_namespace.warpglass_cov_report:
            kind, _, name = wanted.partition(":")
            if kind not in KINDS or not name:
                raise pytest.UsageError(f"--warpglass-cov-report is lcov:FILE, html:FILE or json:FILE, not {wanted!r}.")
            self.files[kind] = self.start / name
        self.scratch = tempfile.TemporaryDirectory(prefix="warpglass-counts-")
        self.folder = Path(self.scratch.name)
        config.add_cleanup(self.scratch.cleanup)

    def counts(self) -> dict[str, bytes]:
        """For xdist's controller, which may be on another machine."""
        return {file.name: file.read_bytes() for file in self.folder.iterdir()}

    def add(self, counts: dict[str, bytes]) -> None:
        for name, content in counts.items():
            (self.folder / Path(name).name).write_bytes(content)

    def report(self) -> tuple[bool, str]:
        """Writes the files. Returns whether there was anything to report, and the command's words."""
        options = [f"--{kind}={file}" for kind, file in self.files.items()]
        done = subprocess.run(
            [launcher.COMMAND, "coverage", f"--from-counts={self.folder}", *options, "--", "pytest"],
            cwd=self.start,
            stdin=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            errors="replace",
        )
        return done.returncode == 0, done.stderr.strip()

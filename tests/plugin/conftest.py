"""These tests use the installed wheel as a user would. scripts/test-python makes their environment."""

import os
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import pytest

HERE = Path(__file__).parent
WARPGLASS = Path(sys.executable).with_name("warpglass")


@dataclass
class Session:
    status: int
    output: str
    outcomes: dict  # By the name of a test.
    messages: dict


class Project:
    def __init__(self, folder, library):
        self.folder = folder
        self.write("pytest.ini", "[pytest]\nfilterwarnings = error")
        self.write("gpu.py", f"import ctypes\ngpu = ctypes.CDLL({str(library)!r})")

    def write(self, name, text):
        (self.folder / name).parent.mkdir(exist_ok=True)
        (self.folder / name).write_text(textwrap.dedent(text) + "\n")

    def tests(self, text):
        self.write("test_it.py", "import os, pytest\nfrom gpu import gpu\n" + textwrap.dedent(text))

    def environment(self, **variables):
        return {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")} | variables

    def run(self, *command, typed=None, **variables):
        return subprocess.run(
            command,
            cwd=self.folder,
            env=self.environment(**variables),
            input=typed or "",
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=120,
        )

    def pytest(self, *arguments, under=(), **variables):
        report = self.folder / "junit.xml"
        report.unlink(missing_ok=True)
        options = [f"--junitxml={report}", f"--basetemp={self.folder / '.temporary'}"]
        done = self.run(*under, sys.executable, "-m", "pytest", *options, *arguments, **variables)
        print(done.stdout)
        outcomes, messages = {}, {}
        for case in ElementTree.parse(report).iter("testcase") if report.exists() else ():
            verdicts = [child for child in case if child.tag in ("failure", "error", "skipped")]
            outcomes[case.get("name")] = verdicts[0].tag if verdicts else "passed"
            messages[case.get("name")] = "".join(verdict.text or "" for verdict in verdicts)
        return Session(done.returncode, done.stdout, outcomes, messages)


@pytest.fixture(scope="session")
def library(tmp_path_factory):
    """Stripped, with the static runtime, and built by the extra's nvcc."""
    built = tmp_path_factory.mktemp("library") / "kernels.so"
    flags = ["-shared", "-Xcompiler=-fPIC", "-Xlinker=-s", "-lineinfo", "-arch=sm_75"]
    subprocess.run([WARPGLASS, "run", "nvcc", *flags, HERE / "kernels.cu", "-o", built], check=True)
    return built


@pytest.fixture
def project(tmp_path, library):
    return Project(tmp_path, library)


@pytest.fixture
def warpglass():
    return WARPGLASS

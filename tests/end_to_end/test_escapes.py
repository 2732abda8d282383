"""Every process of a run stays simulated and reported, or the run does not pass."""

import os
import select
import shutil
import signal
import subprocess
import sys
import time
import unittest
from pathlib import Path

from harness import BUILD, HERE, NVCC, NVDISASM, SANITIZED, WARPGLASS, build, target, warpglass
from test_verdicts import LINES, SOURCE, Case, program

NOBODY = "setpriv --reuid=65534 --regid=65534 --clear-groups"
as_root = unittest.skipUnless(os.getuid() == 0 and shutil.which("setpriv"), "only root can become another user")


def python(script):
    return [sys.executable, "-c", script]


def has_ended(process):
    status = Path("/proc", process, "stat")
    for _ in range(600):
        try:
            if status.read_text().rpartition(") ")[2].startswith("Z"):
                return True
        except OSError:
            return True
        time.sleep(0.1)
    return False


keeps_no_preload = unittest.skipIf(SANITIZED, "the auditor is the ordinary build's, and restores no sanitizer")


class Environments(Case):
    @keeps_no_preload
    def test_a_race_is_found_however_the_environment_is_lost(self):
        app = str(program())
        racy = [app, "races"]
        for command in [
            ["env", "-i", *racy],
            ["env", "-i", "sh", "-c", f"env -i {app} races"],
            ["env", "-u", "LD_AUDIT", *racy],
            ["env", "-u", "WARPGLASS_INSTRUMENT", *racy],
            ["env", "LD_AUDIT=", *racy],
            python(f"import subprocess; subprocess.run({racy}, env={{}})"),
            python(f"import os; os.waitpid(os.posix_spawn({app!r}, {racy}, {{}}), 0)"),
            python(f"import os; os.environ.clear(); os.system('{app} races')"),
            python(f"import os; os.execve(os.open({app!r}, os.O_RDONLY), {racy}, {{}})"),
            python(f"import subprocess; subprocess.run({racy}, env={{f'V{{i}}': '' for i in range(9000)}})"),
        ]:
            with self.subTest(command):
                done, report = self.report("check", *command)
                self.assertEqual([found["kind"] for found in report["findings"]], ["global-race"], done.stderr)

    @keeps_no_preload
    def test_the_machine_stays_the_same(self):
        self.assertEqual(warpglass("run", "--gpu", "t4", "env", "-i", program(), "names_gpu").stdout, "Tesla T4\nran\n")

    def test_the_programs_own_variables_are_kept(self):
        done = warpglass("run", "--gpu", "t4", "env", "-i", "A=1", "PYTHONPATH=src", "/usr/bin/env")
        variables = dict(line.split("=", 1) for line in done.stdout.splitlines())
        self.assertEqual(variables["A"], "1")
        self.assertRegex(variables["PYTHONPATH"], r"^[^:]*/warpglass/python:src$")
        self.assertNotIn("PATH", variables)
        self.assertNotIn("WARPGLASS_GPU=", warpglass("run", "--gpu", "t4", "env", "-u", "WARPGLASS_GPU", "env").stdout)

    def test_a_process_may_leave_on_purpose(self):
        done = warpglass("run", "env", "-i", "WARPGLASS_FOLLOW=0", "/usr/bin/env")
        self.assertEqual((done.returncode, done.stdout), (0, "WARPGLASS_FOLLOW=0\n"))

    def test_a_program_that_cannot_start_has_its_own_error(self):
        script = "import os\ntry: os.execve('/absent', ['absent'], {})\nexcept OSError as error: print(error.strerror)"
        self.assertEqual(warpglass("run", *python(script)).stdout, "No such file or directory\n")

    @unittest.skipIf(SANITIZED, "a sanitizer's runtime cannot be loaded into a static executable")
    def test_a_static_executable_stops_by_name(self):
        static, toolkit = self.folder / "static", Path(NVCC).resolve().parents[1]
        compiled = build(HERE / "square.cu", target(90), "-c")
        libraries = [f"-L{toolkit}/lib", f"-L{toolkit}/lib64", "-lcudart_static"]
        subprocess.run(["g++", "-static", compiled, *libraries, "-o", static], check=True, capture_output=True)
        for command in [[static], ["sh", "-c", f"env -i {static} 2>/dev/null; true"]]:
            done = warpglass("run", *command)
            self.assertEqual(done.returncode, 125)
            self.assertIn("statically linked executable cannot be simulated", done.stderr)


@as_root
class OtherUsers(Case):
    def setUp(self):
        super().setUp()
        self.folder.chmod(0o755)
        self.app = shutil.copy(program(), self.folder)
        self.square = shutil.copy(build(HERE / "square.cu", target(90)), self.folder)

    def test_what_such_a_process_cannot_record_fails_the_run(self):
        for command, script in [
            ("check", f"{self.app} good; {NOBODY} {self.app} races 2>/dev/null | cat"),
            ("run", f"{NOBODY} {self.app} stops 2>/dev/null; true"),
        ]:
            with self.subTest(script):
                done = warpglass(command, "sh", "-c", script)
                self.assertEqual(done.returncode, 125)
                self.assertIn("remedy:", done.stderr)

    def test_one_that_changes_its_user_after_it_began_keeps_its_file(self):
        if subprocess.run([*NOBODY.split(), "test", "-x", NVDISASM], check=False).returncode != 0:
            self.skipTest("other users cannot reach nvdisasm, as under /root")
        done = warpglass("check", "sh", "-c", f"{self.app} good becomes_nobody races 2>/dev/null; true")
        self.assertEqual(done.returncode, 1)
        self.assertIn("-race: ", done.stderr)

    def test_a_process_that_the_loader_shields(self):
        command = ["setpriv", "--euid=65534", self.square]
        done, report = self.report("run", *command)
        self.assertEqual(done.returncode, 125)
        self.assert_flaws(report, "escape", "no-launch")
        self.assertIn(f"in:     {self.square}", done.stderr)
        done = warpglass("run", "--allow", "escape", *command)
        self.assertEqual((done.returncode, done.stderr), (0, ""))

    def test_an_installation_that_the_user_cannot_read(self):
        private = self.folder / "private"
        private.mkdir(mode=0o700)
        subprocess.run(["cmake", "--install", BUILD, "--prefix", private], check=True, capture_output=True)
        done = warpglass("run", *NOBODY.split(), self.square, command=private / "bin" / "warpglass")
        self.assertEqual(done.returncode, 125)
        self.assertIn("cannot read warpglass's libraries", done.stderr)


class Lifetimes(Case):
    def test_a_process_that_ends_soon_after_its_parent_is_reported(self):
        done = warpglass("check", "sh", "-c", f"{program()} good; (sleep 0.5; setsid {program()} races) &")
        self.assertIn(done.returncode, [1, 125])  # A busy machine may take longer than the grace.
        self.assertRegex(done.stderr, "global-race|outlived the program")

    def left_running(self, command, *options):
        """Leaves `command` reading a pipe, which stays open until warpglass has ended."""
        script = f"exec 3<&0; {command} <&3 >/dev/null 2>&1 &"
        with subprocess.Popen(
            [WARPGLASS, "run", *options, "sh", "-c", script], stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        ) as running:
            return running.wait(120), running.stderr.read()

    def test_one_that_stays_is_no_pass(self):
        status, words = self.left_running("sh -s")
        self.assertEqual(status, 125)
        self.assertRegex(words, r"(?s)outlived the program.*--allow orphan.*in: +sh -s")
        self.assertEqual(self.left_running("sh -s", "--allow", "orphan"), (0, ""))

    @unittest.skipIf(SANITIZED, "a sanitizer's runtime can start programs")
    def test_one_that_could_never_reach_the_gpu_does_not_matter(self):
        self.assertEqual(self.left_running("cat"), (0, ""))

    def test_killing_warpglass_ends_all_that_the_program_started(self):
        hide = "trap '' TERM INT HUP; echo \\$\\$; exec sleep 600"
        script = f'echo $PPID; (setsid sh -c "{hide}" &); sh -c "{hide}"; true'
        for victim, number in [("command", signal.SIGKILL), ("command", signal.SIGTERM), ("keeper", signal.SIGKILL)]:
            with (
                self.subTest(victim, signal=number),
                subprocess.Popen(
                    [WARPGLASS, "run", "sh", "-c", script],
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                    text=True,
                    env=os.environ | {"TMPDIR": str(self.folder)},
                ) as running,
            ):
                keeper, *sleepers = (running.stdout.readline().strip() for _ in range(3))
                os.kill(running.pid if victim == "command" else int(keeper), number)
                self.assertEqual([has_ended(process) for process in [*sleepers, keeper]], [True] * 3)
                self.assertNotEqual(running.wait(), 0)
                self.assertEqual(list(self.folder.iterdir()), [])


class Stops(Case):
    def told_while_the_parent_waits(self, *child):
        parent = ["sh", "-c", '"$@" 2>/dev/null; read -r line; true', "sh", *child]
        with subprocess.Popen([WARPGLASS, "run", *parent], stdin=subprocess.PIPE, stderr=subprocess.PIPE) as running:
            self.assertTrue(select.select([running.stderr], [], [], 120)[0])
            words = os.read(running.stderr.fileno(), 1 << 16).decode()
            rest = running.communicate(b"\n")[1]
        self.assertEqual((running.returncode, rest), (125, b""))
        return words

    def test_a_childs_stop_is_told_at_once_with_its_call_and_line(self):
        words = self.told_while_the_parent_waits(program(), "stops")
        self.assertIn("cuGraphicsResourceGetMappedPointer", words)
        self.assertRegex(words, rf"at: +{SOURCE}:{LINES['stops']} in stops.*\n  in: +{program()} stops")

    def test_and_with_its_python_line(self):
        text = "import ctypes\ndef draw():\n  ctypes.CDLL('libcuda.so.1').cuGraphicsMapResources()\ndraw()\n"
        script = self.write("étape.py", text)
        self.assertIn(f"{script}:3 in draw", self.told_while_the_parent_waits(sys.executable, script))

"""`warpglass.watch`, in a Python that has neither the wheel nor a framework."""

import json
import subprocess
import sys
import tempfile
import textwrap
import unittest
from pathlib import Path

from harness import HERE, ROOT, build, target, warpglass

SOURCE = HERE / "watched.cu"
PRELUDE = """
import ctypes, sys, unittest, warpglass
gpu, expect = ctypes.CDLL(sys.argv[1]), unittest.TestCase()
"""


def line_of(mark):
    return next(number for number, line in enumerate(SOURCE.read_text().splitlines(), 1) if f"// :{mark}" in line)


def python(body):
    library = build(SOURCE, target(90), "-lineinfo", "-shared", "-Xcompiler=-fPIC")
    return [sys.executable, "-B", "-c", PRELUDE + textwrap.dedent(body) + "\nprint('done')", library]


class Watch(unittest.TestCase):
    def run_under(self, *command, body, status=0):
        result = warpglass(*command, *python(body))
        self.assertEqual((result.stdout.splitlines()[-1:], result.returncode), (["done"], status), result.stderr)
        return result

    def test_one_launch_gives_a_time_and_a_finding_which_the_command_reports_too(self):
        body = f"""
            with warpglass.watch(time=True, check=True) as seen:
                gpu.overrun()
            [launch], [finding] = seen.launches, seen.findings
            assert (launch.kernel, launch.grid, launch.block, launch.gpu) == ("fill", (1, 1, 1), (64, 1, 1), "h100")
            assert 1000 < launch.duration_ns == launch.metrics["gpu__time_duration.sum"] < 10000
            assert finding.kind == "out-of-bounds" and "remedy: " in str(finding)
            assert finding.locations[0] == warpglass.Location({str(SOURCE)!r}, {line_of("overrun")})
        """
        self.assertIn("1 finding (1 out-of-bounds)", self.run_under("check", body=body, status=1).stderr)

    def test_each_block_has_its_own_launches_and_findings(self):
        body = """
            gpu.overrun()
            with warpglass.watch(check=True) as outer:
                with warpglass.watch(check=True) as clean:
                    gpu.correct(1)
                with warpglass.watch(check=True, time=True) as again:
                    gpu.overrun()
                with warpglass.watch(check=True) as refused:
                    gpu.too_large()
                gpu.replay(3)
            gpu.correct(1)
            kinds = lambda seen: sorted(finding.kind for finding in seen.findings)
            assert (kinds(clean), kinds(again), kinds(refused)) == ([], ["out-of-bounds"], ["api-error"])
            assert kinds(outer) == ["api-error", "out-of-bounds"]
            assert [len(seen.launches) for seen in (clean, again, refused, outer)] == [1, 1, 0, 5]
        """
        self.run_under("check", body=body, status=1)

    def test_the_options_of_check_apply(self):
        body = """
            with warpglass.watch(check=True) as seen:
                gpu.overrun()
            assert seen.findings == []
        """
        with tempfile.NamedTemporaryFile("w") as suppressions:
            print("out-of-bounds fill", file=suppressions, flush=True)
            self.run_under("check", "--suppressions", suppressions.name, body=body)

    def test_a_time_is_that_of_profile_under_any_command(self):
        body = """
            for _ in range(3):
                with warpglass.watch(time=True) as seen:
                    gpu.correct(500)
                print(seen.launches[0].duration_ns)
        """
        with tempfile.TemporaryDirectory() as folder:
            report = Path(folder, "report.json")
            profiled = self.run_under("profile", "--json", report, body=body)
            expected = json.loads(report.read_text())["launches"][0]["metrics"]["gpu__time_duration.sum"]
        for result in (self.run_under("run", body=body), self.run_under("run", "--skip-repeats", body=body)):
            self.assertEqual(result.stdout, profiled.stdout)
        self.assertEqual(float(profiled.stdout.split()[0]), expected)

    def test_a_budget_turns_a_hang_into_an_exception_and_the_gpu_goes_on(self):
        body = f"""
            spin = "more than 100000 .*watched.cu:{line_of("spin")}"
            for kernel, words in ((gpu.hang, spin), (gpu.deadlock, "deadlock")):
                for time in (False, True):
                    with expect.assertRaisesRegex(warpglass.Hang, "(?s)" + words):
                        with warpglass.watch(time=time, budget=100_000) as seen:
                            kernel()
                            gpu.correct(1)
                            assert gpu.synchronize() == 0
                    assert [launch.complete for launch in seen.launches] == [False, True]
                    expect.assertRaises(warpglass.Error, lambda: seen.launches[0].duration_ns)
        """
        self.run_under("run", body=body)

    def test_a_budget_is_exact(self):
        body = """
            with warpglass.watch(time=True) as seen:
                gpu.correct(300)
            needed = int(seen.launches[0].metrics["smsp__inst_executed.sum"])
            with warpglass.watch(budget=needed):
                gpu.correct(300)
            with expect.assertRaises(warpglass.Hang), warpglass.watch(budget=needed - 1):
                gpu.correct(300)
        """
        self.run_under("run", body=body)

    def test_a_fault_raises(self):
        body = """
            with expect.assertRaisesRegex(warpglass.Fault, "cudaErrorIllegalAddress"), warpglass.watch() as seen:
                gpu.fault()
            assert not seen.launches[0].complete
        """
        self.run_under("run", body=body)

    def test_what_was_not_seen_cannot_be_read(self):
        body = """
            expect.assertRaisesRegex(warpglass.NotChecked, "warpglass check python", warpglass.watch, check=True)
            expect.assertRaises(ValueError, warpglass.watch, budget=0)
            with warpglass.watch() as seen:
                gpu.overrun()
                expect.assertRaisesRegex(warpglass.Error, "after the block", lambda: seen.launches)
            expect.assertRaisesRegex(warpglass.Error, "check=True", lambda: seen.findings)
            expect.assertRaisesRegex(warpglass.Error, "time=True", lambda: seen.launches[0].metrics)
        """
        self.run_under("run", body=body)

    def test_a_program_cannot_take_its_findings_away_from_the_command(self):
        body = """
            from warpglass import command
            gpu.overrun()
            expect.assertRaises(warpglass.Error, command.ask, check=True)
            expect.assertRaises(warpglass.Error, command.ask, check=[], process="")
        """
        self.run_under("check", body=body, status=1)

    def test_outside_a_simulation_it_raises_with_the_remedy(self):
        program = "import warpglass\nassert not warpglass.is_simulated()\nwarpglass.watch(time=True)"
        done = subprocess.run(
            [sys.executable, "-B", "-c", program], cwd=ROOT / "python", capture_output=True, text=True
        )
        self.assertRegex(done.stderr, r"(?s)NotSimulated: .*remedy: start it as `warpglass run python")

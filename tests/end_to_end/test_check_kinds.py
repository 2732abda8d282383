"""Each kind of bug that real pipelines and applications have is found at its line, and its correction is clean."""

import re
import unittest

from harness import HERE, SANITIZED, build, marked_bugs, reporting, warpglass


class Scenarios:
    """A program of the form that check_scenarios.h describes."""

    def __init__(self, name, *flags):
        self.source, self.flags = HERE / name, flags or ("-lineinfo",)
        self.marks = marked_bugs(self.source)
        self.names = re.findall(r"^SCENARIO\((\w+)\)", self.source.read_text(), re.MULTILINE)

    def program(self):
        return build(self.source, "-gencode=arch=compute_90a,code=sm_90a", "-g", *self.flags)


REPORTED = Scenarios("reported.cu")
PIPELINES = Scenarios("checked_pipelines.cu")
MEMORY = Scenarios("checked_memory.cu")
# A sanitizer stops at the read of freed memory itself, and takes locks of its own in each thread.
HIDDEN_BY_A_SANITIZER = {"freed_source", "freed_node_source", "two_threads"} if SANITIZED else set()


class Kinds(unittest.TestCase):
    def check(self, *arguments):
        return reporting("check", "--gpu", "h100", *arguments)

    def assert_judged_rightly(self, scenarios):
        for name in scenarios.names:
            with self.subTest(name):
                if name in scenarios.marks.keys() - HIDDEN_BY_A_SANITIZER:
                    kind, line = scenarios.marks[name]
                    done, report = self.check(scenarios.program(), name)
                    places = [at for found in report["findings"] if found["kind"] == kind for at in found["locations"]]
                    self.assertIn({"file": str(scenarios.source), "line": line}, places, done.stderr)
                done, _ = self.check(scenarios.program(), name, "fixed")
                self.assertEqual((done.returncode, done.stderr), (0, "warpglass: no findings\n"))

    def test_reductions_of_public_reports(self):
        self.assertEqual((len(REPORTED.marks), len(REPORTED.names)), (19, 20))
        self.assert_judged_rightly(REPORTED)

    def test_asynchronous_work_clusters_and_dependent_launches(self):
        self.assert_judged_rightly(PIPELINES)

    def test_memory_variables_undefined_values_and_the_host(self):
        self.assert_judged_rightly(MEMORY)

    def test_a_schedule_shows_what_is_not_waited_for(self):
        for name in ("store_source", "copy_source", "released_early", "two_kernels_back"):
            with self.subTest(name):
                run = ("run", "--gpu", "h100")
                right = warpglass(*run, PIPELINES.program(), name, "fixed").stdout
                seeds = [("--schedule", seed, PIPELINES.program(), name) for seed in range(1, 5)]
                self.assertEqual({warpglass(*run, *seed, "fixed").stdout for seed in seeds}, {right})
                self.assertNotEqual({warpglass(*run, *seed).stdout for seed in seeds}, {right})

    def test_what_was_forgiven_is_counted(self):
        for name, rule in (("spare_threads", "unused-value"), ("wrong_flag", "look-back")):
            with self.subTest(name):
                self.assertEqual(self.check(MEMORY.program(), name, "fixed")[1]["forgiven"], {rule: 1})

    def test_a_debug_build_has_the_bounds_of_its_shared_variables(self):
        _, report = self.check(Scenarios("checked_memory.cu", "-G").program(), "shared_variable")
        self.assertEqual([found["kind"] for found in report["findings"]], ["out-of-bounds"])

    def test_the_devices_call_stack_is_given(self):
        done, report = self.check(MEMORY.program(), "second_caller")
        place = {"file": str(MEMORY.source), "line": MEMORY.marks["second_caller"][1]}
        self.assertEqual(report["findings"][0]["parties"][0]["device_stack"], [[place]])
        self.assertIn(f"called at  {place['file']}:{place['line']}", done.stderr)

    def test_compute_sanitizer_takes_its_flags_under_run(self):
        def sanitize(*arguments):
            return warpglass("run", "--gpu", "h100", "compute-sanitizer", *arguments)

        done = sanitize("--error-exitcode=9", "--print-level", "info", MEMORY.program(), "heap_overrun")
        self.assertEqual((done.returncode, done.stdout.splitlines()[-1]), (9, "========= ERROR SUMMARY: 1 error"))
        done = sanitize("--tool", "racecheck", "-q", MEMORY.program(), "non_coherent", "fixed")
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertIn("RACECHECK SUMMARY: 0 hazards displayed (0 errors, 0 warnings)", done.stdout)
        done = sanitize("--xml", MEMORY.program())
        self.assertEqual(done.returncode, 2)
        self.assertIn("does not take --xml", done.stderr)

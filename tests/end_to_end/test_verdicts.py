"""A run that went wrong, or was not wholly seen, earns no pass."""

import json
import re

from harness import HERE, WARPGLASS, InFolder, build, target, warpglass

SOURCE = HERE / "flawed.cu"
LINES = {
    found[1]: number
    for number, line in enumerate(SOURCE.read_text().splitlines(), 1)
    if (found := re.search(r";  // ([a-z_]+)$", line))
}


def program():
    return build(SOURCE, target(90), "-lineinfo", "-g", "-lcuda", "-lcublas", "-Xcompiler=-fno-optimize-sibling-calls")


class Case(InFolder):
    def setUp(self):
        super().setUp()
        self.json = self.folder / "report.json"

    def report(self, command, *arguments, **variables):
        done = warpglass(command, "--json", self.json, *arguments, **variables)
        report = json.loads(self.json.read_text())
        self.assertEqual(report["exit_status"], done.returncode)
        return done, report

    def assert_flaws(self, report, *kinds):
        self.assertEqual({flaw["kind"] for flaw in report["flaws"]}, set(kinds), report["flaws"])

    def assert_incomplete(self, outcome, *kinds):
        done, report = outcome
        self.assertEqual((done.returncode, report["complete"]), (125, False), done.stderr)
        self.assertIn("the check is incomplete", done.stderr.splitlines()[-1])
        self.assert_flaws(report, *kinds)


class ApiErrors(Case):
    def test_refused_work_is_one_finding_at_its_line(self):
        for scenario in ["refused", "copy", "fill", "driver_copy", "graph", "forked", "product"]:
            with self.subTest(scenario):
                done, report = self.report("check", program(), "good", scenario)
                found = [(finding["kind"], finding["locations"]) for finding in report["findings"]]
                self.assertEqual(found, [("api-error", [{"file": str(SOURCE), "line": LINES[scenario]}])], done.stderr)
                self.assertEqual(done.returncode, 1)

    def test_it_names_the_call_and_its_code(self):
        done = warpglass("check", program(), "good", "copy", "driver_copy")
        self.assertIn("cudaMemcpy returns cudaErrorInvalidValue", done.stderr)
        self.assertIn("cuMemcpyDtoH returns CUDA_ERROR_INVALID_VALUE", done.stderr)

    def test_every_tool_reports_it(self):
        self.assertEqual(warpglass("check", "--tool", "racecheck", program(), "refused").returncode, 1)

    def test_queries_and_a_probe_with_a_fallback_are_none(self):
        done, report = self.report("check", program(), "good", "queries", "probes", "good")
        self.assertEqual((done.returncode, report["findings"], report["flaws"]), (0, [], []), done.stderr)

    def test_a_mistake_that_has_a_better_finding_has_only_that(self):
        for scenario in ["overlong", "faults"]:
            _, report = self.report("check", program(), "good", scenario)
            self.assertEqual([finding["kind"] for finding in report["findings"]], ["out-of-bounds"])

    def test_it_can_be_accepted(self):
        rules = self.write("rules", f"api-error flawed.cu:{LINES['refused']}")
        done = warpglass("check", "--suppressions", rules, program(), "refused")
        self.assertEqual((done.returncode, done.stderr), (0, "warpglass: no findings; 1 suppressed\n"))
        self.assertEqual(warpglass("check", "--suppressions", rules, program(), "refused", "fill").returncode, 1)
        self.assertEqual(warpglass("check", "--allow", "refusal", program(), "refused", "fill").returncode, 0)

    def test_run_says_why_once_and_keeps_the_programs_status(self):
        done, report = self.report("run", program(), "refused", "refused", "copy", "faults")
        self.assertEqual((done.returncode, done.stderr.count("was refused")), (0, 1))
        self.assert_flaws(report, "refusal", "fault")


class NothingRan(Case):
    def test_a_run_without_a_launch(self):
        for command in [[program()], ["true"]]:
            self.assert_incomplete(self.report("check", *command), "no-launch")
            self.assertEqual(warpglass("check", "--allow", "no-launch", *command).returncode, 0)
            self.assertEqual(warpglass("run", *command).returncode, 0)
        self.assertEqual(warpglass("check", "--error-exitcode", 0, "true").returncode, 125)

    def test_no_image_is_no_pass_though_its_finding_be_suppressed(self):
        self.assertEqual(warpglass("check", "--gpu", "t4", program(), "good").returncode, 1)
        rules = self.write("rules", "* *")
        outcome = self.report("check", "--gpu", "t4", "--suppressions", rules, program(), "good")
        self.assert_incomplete(outcome, "no-gpu", "refusal", "no-launch")

    def test_one_process_that_cannot_use_the_gpu_is_enough(self):
        for second in [
            f"{program()} good probes",
            f"WARPGLASS_DRIVER=550 {program()} races",
            f"CUDA_VISIBLE_DEVICES=1 {program()} races",
        ]:
            with self.subTest(second):
                command = ["sh", "-c", f"{program()} good; {second}"]
                self.assert_incomplete(self.report("check", *command), "no-gpu")
                self.assertEqual(warpglass("check", "--allow=no-gpu", *command).returncode, 0)

    def test_a_hidden_gpu_is_mentioned(self):
        for setting in ["1", "", "-1"]:
            done = warpglass("run", program(), "good", CUDA_VISIBLE_DEVICES=setting)
            self.assertEqual((done.returncode, done.stdout), (0, "skipped\n"))
            self.assertEqual(done.stderr.count("CUDA_VISIBLE_DEVICES hides"), 1)
        on_purpose = f"{program()} good; CUDA_VISIBLE_DEVICES= {program()}"
        self.assertEqual(warpglass("check", "sh", "-c", on_purpose).returncode, 0)

    def test_so_are_some_of_several(self):
        done = warpglass("run", "--devices", 3, program(), "good", CUDA_VISIBLE_DEVICES="0")
        self.assertIn("CUDA_VISIBLE_DEVICES hides 2 of 3 simulated GPUs", done.stderr)
        self.assertEqual(warpglass("run", program(), "good", CUDA_VISIBLE_DEVICES="0").stderr, "")

    def test_a_kernel_that_its_process_does_not_wait_for(self):
        self.assert_incomplete(self.report("check", program(), "good", "abandons"), "cut-short")

    def test_kernels_under_an_inner_command(self):
        inner = f"{program()} good; {WARPGLASS} run {program()} races"
        self.assert_incomplete(self.report("check", "sh", "-c", inner), "escape")
        self.assertEqual(warpglass("check", WARPGLASS, "check", program(), "good").returncode, 0)
        self.assertEqual(warpglass("run", WARPGLASS, "run", program(), "good").returncode, 0)

    def test_the_verdict_counts_what_tool_leaves_out(self):
        done = warpglass("check", "--tool", "memcheck", program(), "races")
        self.assertEqual((done.returncode, done.stderr), (0, "warpglass: no findings; --tool leaves out 1 finding\n"))

    def test_only_some_flaws_can_be_allowed(self):
        for kind in ["stop", "races"]:
            done = warpglass("check", "--allow", f"orphan,{kind}", "true")
            self.assertEqual(done.returncode, 2)
            self.assertIn(f"does not take '{kind}'", done.stderr)


class Gate(Case):
    def test_a_run_that_went_wrong_fails_it_and_is_no_baseline(self):
        baseline, other = self.folder / "baseline.json", self.folder / "other.json"
        self.assertEqual(warpglass("profile", "--save-baseline", baseline, program(), "good").returncode, 0)
        self.assertIn("The gate passes", warpglass("profile", "--baseline", baseline, program(), "good").stderr)
        for scenarios, status in [
            (["faults"], 1),
            (["refused"], 1),
            (["good", "copy"], 1),
            (["good", "abandons"], 1),
            (["good", "fails"], 3),
        ]:
            with self.subTest(scenarios):
                done, report = self.report("profile", "--baseline", baseline, program(), *scenarios)
                self.assertEqual((done.returncode, report["baseline"]["passed"]), (status, False))
                self.assertIn("The gate fails: the run went wrong", done.stderr)
                self.assertNotIn("faster", done.stderr)
                done = warpglass("profile", "--save-baseline", other, program(), *scenarios)
                self.assertEqual((done.returncode, other.exists()), (status, False))
        # A launch that the selection leaves out still counts.
        done = warpglass("profile", "--baseline", baseline, "--kernel", "init", program(), "faults")
        self.assertEqual(done.returncode, 1)
        done = warpglass("profile", "--baseline", baseline, "--allow", "refusal", program(), "refused")
        self.assertEqual(done.returncode, 0)
        self.assertIn("Of the baseline's 2 kernels, 1 did not run", done.stderr)

    def test_what_it_has_not_compared_is_in_its_verdict(self):
        baseline = self.folder / "baseline.json"
        warpglass("profile", "--save-baseline", baseline, program(), "good", "good")
        done = warpglass("profile", "--baseline", baseline, "--launch-count", 2, program(), "good", "good")
        self.assertEqual(done.returncode, 1)
        self.assertIn("leaves fewer launches than the baseline has", done.stderr)
        done = warpglass("profile", "--baseline", baseline, program(), "good", "good", "scales")
        self.assertRegex(done.stderr, "The gate passes.* does not judge the run's 1 call of libraries")

"""What check finds, what it leaves alone, and how it reports."""

import json
import shutil

from harness import HERE, ROOT, SANITIZED, WARPGLASS, InFolder, build, marked_bugs, reporting, target, warpglass

SOURCE = HERE / "checked.cu"
MARKS = marked_bugs(SOURCE)


def program():
    return build(SOURCE, target(90), "-lineinfo", "-g")


class Check(InFolder):
    def check(self, *arguments):
        return reporting("check", "--gpu", "h100", "--allow", "no-launch", *arguments)

    def need_glibc_allocator(self):
        if SANITIZED:
            self.skipTest("a sanitizer replaces malloc")

    def test_each_bug_is_found_at_its_line_and_its_correction_is_clean(self):
        self.assertGreater(len(MARKS), 20)
        for scenario, (kind, line) in MARKS.items():
            with self.subTest(scenario):
                if kind == "leak":
                    self.need_glibc_allocator()
                done, report = self.check(program(), scenario)
                places = [
                    place for found in report["findings"] if found["kind"] == kind for place in found["locations"]
                ]
                self.assertIn({"file": str(SOURCE), "line": line}, places, done.stderr)
                self.assertEqual(done.returncode, 1)
                done, _ = self.check(program(), scenario, "fixed")
                self.assertEqual((done.returncode, done.stderr), (0, "warpglass: no findings\n"))

    def test_the_verdict_does_not_depend_on_the_schedule(self):
        for seed in range(1, 4):
            for scenario in ("idioms", "lock", "fence_scope", "cluster", "streams", "ordered_free"):
                with self.subTest(seed=seed, scenario=scenario):
                    done, report = self.check("--schedule", seed, program(), scenario)
                    kinds = {found["kind"] for found in report["findings"]}
                    self.assertEqual(kinds, {MARKS[scenario][0]} if scenario in MARKS else set(), done.stderr)
                    done, _ = self.check("--schedule", seed, program(), scenario, "fixed")
                    self.assertEqual(done.returncode, 0, done.stderr)

    def test_a_schedule_makes_a_race_show_and_repeats_itself(self):
        def printed(*arguments):
            return [warpglass("run", "--schedule", seed, program(), *arguments).stdout for seed in range(1, 9)]

        for scenario in ("streams", "blocks"):
            with self.subTest(scenario):
                outputs = printed(scenario)
                self.assertGreater(len(set(outputs)), 1)
                self.assertEqual(outputs, printed(scenario))
                self.assertEqual(len(set(printed(scenario, "fixed"))), 1)

    def test_a_race_names_both_parties_the_allocation_and_the_missing_edge(self):
        done, report = self.check(program(), "streams")
        [finding] = report["findings"]
        self.assertEqual(
            [party["kernel"] for party in finding["parties"]], ["fill(int*, int)", "copy(int*, int const*)"]
        )
        for party in finding["parties"]:
            self.assertEqual((party["thread"], party["host_stack"][0]["function"]), ([0, 0, 0], "streams()"))
        self.assertEqual(finding["memory"][0]["host_stack"][0]["function"], "zeros(int)")
        self.assertRegex(done.stderr, r"remedy: record an event on stream \d+ .* wait for it on stream \d+")

    def test_processes_share_one_finding_that_names_each(self):
        done, report = self.check("sh", "-c", f"{program()} lanes & X=1 {program()} killed; wait")
        [finding] = report["findings"]
        self.assertEqual(sorted(finding["commands"]), [f"{program()} killed", f"{program()} lanes"])
        self.assertEqual(done.returncode, 1)

    def test_a_killed_program_keeps_its_findings_and_is_not_complete(self):
        _, report = self.check(program(), "killed")
        self.assertEqual((len(report["findings"]), report["complete"]), (1, False))

    def test_a_check_that_a_fault_cut_short_is_not_clean(self):
        done, report = self.check("--tool", "racecheck", program(), "alignment")
        self.assertEqual((done.returncode, report["findings"], report["complete"]), (125, [], False))
        self.assertIn("the check is incomplete", done.stderr.splitlines()[-1])

    def test_without_lines_it_names_the_instruction_and_the_flag(self):
        done, _ = self.check(build(SOURCE, target(90)), "lanes")
        self.assertRegex(done.stderr, r"`LDS .*`, 0x[0-9a-f]+ in rotate_warp")
        self.assertIn("build with -lineinfo", done.stderr)

    def test_a_program_without_cuda_is_not_called_clean(self):
        done, report = self.check("false")
        self.assertEqual((done.returncode, report["used_cuda"]), (1, False))
        self.assertIn("nothing to check", done.stderr)

    def test_the_flags_of_compute_sanitizer(self):
        for options, scenario, status in [
            (["--tool", "racecheck", "--error-exitcode", 9], "lanes", 9),
            (["--tool=memcheck"], "lanes", 0),
            (["--tool=memcheck"], "lost", 0),
            (["--tool=memcheck", "--leak-check", "full", "--target-processes", "all"], "lost", 1),
            (["--error-exitcode", 0], "lanes", 0),
        ]:
            with self.subTest(options):
                if scenario == "lost":
                    self.need_glibc_allocator()
                self.assertEqual(self.check(*options, program(), scenario)[0].returncode, status)
        done = warpglass("check", "--log-file", self.folder / "%q{JOB}-100%%.log", program(), "lanes", JOB="a")
        self.assertEqual(done.stderr, "")
        self.assertIn("shared-race", (self.folder / "a-100%.log").read_text())

    def test_suppressions(self):
        rules = self.folder / "rules"
        for content, count in [
            ("shared-race rotate_warp", 1),
            (f"\ufeff# Known.\r\n\r\nShared-Race\tchecked.cu:{MARKS['lanes'][1]}  # Later.\r\n", 1),
            ("* */end_to_end/*", 1),
            ("* lanes", 1),
            ("global-race rotate_warp\nshared-race rotate\nshared-race checked.cu:1", 0),
        ]:
            with self.subTest(content):
                rules.write_bytes(content.encode())
                done, report = self.check("--suppressions", rules, program(), "lanes")
                self.assertEqual((report["suppressed"], done.returncode), (count, 1 - count))
        for content, cause in [("# A.\n\nrace f", "`race` is no kind"), ("leak f\r\n\r\nleak", "no pattern")]:
            rules.write_bytes(content.encode())
            done = warpglass("check", "--suppressions", rules, program(), "lanes")
            self.assertEqual(done.returncode, 2)
            self.assertRegex(done.stderr, f"line 3 of .*\n.*{cause}")

    def test_sarif_has_paths_relative_to_the_working_folder(self):
        sarif = self.folder / "r.sarif"
        warpglass("-C", ROOT, WARPGLASS, "check", "--sarif", sarif, program(), "blocks", command=shutil.which("env"))
        [result] = json.loads(sarif.read_text())["runs"][0]["results"]
        place = result["locations"][0]["physicalLocation"]
        self.assertEqual(result["ruleId"], "global-race")
        self.assertEqual(place["artifactLocation"]["uri"], "tests/end_to_end/checked.cu")
        self.assertEqual(place["region"]["startLine"], MARKS["blocks"][1])

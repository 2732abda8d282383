"""What check --nan finds, and what it leaves alone."""

import json
import re

from harness import HERE, WARPGLASS, InFolder, build, library_headers, reporting, target, warpglass

SOURCE = HERE / "nans.cu"
MARKS = {
    found[1]: (number, found[2])
    for number, line in enumerate(SOURCE.read_text().splitlines(), 1)
    if (found := re.search(r"; +// (\w+): ?(.*)$", line))
}


def program(lines="-lineinfo"):
    return build(SOURCE, target("90a"), lines, "-g", "--extended-lambda", "-lcublas", *library_headers())


class Nan(InFolder):
    def check(self, *arguments):
        return reporting("check", "--gpu", "h100", *arguments)

    def finding_of(self, report, scenario):
        place = {"file": str(SOURCE), "line": MARKS[scenario][0]}
        return next((found for found in report["findings"] if found["locations"][0] == place), None)

    def test_each_origin_is_found_with_its_operands_and_nothing_else_is(self):
        self.assertGreater(len(MARKS), 20)
        for lines in ("-lineinfo", "-G"):
            done, report = self.check("--nan", program(lines))
            self.assertEqual(done.returncode, 1)
            self.assertEqual([found["kind"] for found in report["findings"]], ["nan"] * len(MARKS), done.stderr)
            for scenario, (_, words) in MARKS.items():
                with self.subTest(lines=lines, scenario=scenario):
                    found = self.finding_of(report, scenario)
                    self.assertIsNotNone(found, done.stderr)
                    self.assertEqual(found["summary"][: len(words)], words)

    def test_the_corrections_and_masked_nans_are_clean(self):
        for lines in ("-lineinfo", "-G"):
            done, report = self.check("--nan", program(lines), "fixed")
            self.assertEqual((done.returncode, report["findings"]), (0, []), done.stderr)

    def test_a_finding_names_the_threads_that_made_and_stored_it(self):
        _, report = self.check("--nan", program())
        made, stored = self.finding_of(report, "memory")["parties"]
        self.assertEqual((made["thread"], made["action"]), ([7, 0, 0], "computes sqrt(-1), which is NaN in FP32"))
        self.assertEqual(stored["thread"], [(31 - 7) ^ 1, 0, 0])
        self.assertEqual(stored["action"], "stores it in the word at byte 100 of an allocation of 128 bytes")
        kernels = [party["kernel"].partition("(")[0] for party in self.finding_of(report, "launches")["parties"]]
        self.assertEqual(kernels, ["invert", "copy_and_scale", "copy_and_scale"])

    def test_it_is_off_unless_asked_for_and_changes_no_output(self):
        plain, report = self.check(program())
        self.assertEqual((plain.returncode, report["findings"]), (0, []))
        self.assertEqual(self.check("--nan", program())[0].stdout, plain.stdout)

    def test_suppressions_sarif_and_an_inner_check(self):
        known = self.write("known", f"nan nans.cu:{MARKS['root'][0]}\nnan through_memory\n")
        sarif = self.folder / "r.sarif"
        _, report = self.check("--nan", "--suppressions", known, "--sarif", sarif, program())
        self.assertEqual((report["suppressed"], len(report["findings"])), (2, len(MARKS) - 2))
        first = json.loads(sarif.read_text())["runs"][0]["results"][0]
        line = first["locations"][0]["physicalLocation"]["region"]["startLine"]
        self.assertEqual((first["ruleId"], line), ("nan", MARKS["division"][0]))

        done = warpglass("check", "--nan", WARPGLASS, "check", program())
        self.assertIn(f"{len(MARKS)} findings ({len(MARKS)} nan)", done.stderr)

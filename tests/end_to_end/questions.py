"""Holds a program that is built on questions.h to what it printed on a card."""

import re

from harness import marked_bugs, reporting, warpglass

# A sum of numbers of so many bits, and the size by which to judge its rounding.
SUM = r" (16|32|64)=(\S+)/(\S+)"
TOLERANCES = {"16": 5e-3, "32": 2e-6, "64": 2e-13}


def assert_recorded_answers(test, program, recording):
    done = warpglass("run", "--gpu", "h200", program)
    recorded = recording.read_text().splitlines()
    test.assertEqual((done.returncode, len(done.stdout.splitlines())), (0, len(recorded)), done.stderr)
    for ours, theirs in zip(done.stdout.splitlines(), recorded):
        with test.subTest(theirs):
            test.assertEqual(re.sub(SUM, " sum", ours), re.sub(SUM, " sum", theirs))
            for (bits, total, _), (_, expected, size) in zip(re.findall(SUM, ours), re.findall(SUM, theirs)):
                test.assertAlmostEqual(float(total), float(expected), delta=TOLERANCES[bits] * float(size))


def assert_marked_bugs_are_found(test, program, source, count):
    """The argument `fixed` corrects each bug."""
    marks = marked_bugs(source)
    test.assertEqual(len(marks), count)
    for scenario, (kind, line) in marks.items():
        with test.subTest(scenario):
            done, report = reporting("check", "--gpu", "h100", program, scenario)
            findings = report["findings"]
            test.assertEqual((done.returncode, [found["kind"] for found in findings]), (1, [kind]), done.stderr)
            test.assertIn({"file": str(source), "line": line}, findings[0]["locations"], done.stderr)
            done = warpglass("check", "--gpu", "h100", program, scenario, "fixed")
            test.assertEqual(done.returncode, 0, done.stderr)

"""The host's early reads and writes of memory in flight: found with or without perf events, at the best lines."""

import ctypes
import os
import re
import struct
import unittest
from collections import defaultdict

from harness import HERE, SANITIZED, build, reporting, target

SOURCE = HERE / "host_memory.cu"
MARKS = defaultdict(dict)
for number, line in enumerate(SOURCE.read_text().splitlines(), 1):
    if found := re.search(r"  // (\w+): (work|reads|writes|call)$", line):
        MARKS[found[1]][found[2]] = number
# Only a sample tells a read of these bytes from a read of their neighbours.
NEED_SAMPLES = ("shared_page", "after_its_neighbour")


def allows_perf_events():
    perf_event_open, software, page_faults, user_only = 298, 1, 2, 0b110_0000
    event = struct.pack("IIQ24xQ", software, 64, page_faults, user_only).ljust(64, b"\0")
    descriptor = ctypes.CDLL(None).syscall(perf_event_open, event, 0, -1, -1, 0)
    if descriptor >= 0:
        os.close(descriptor)
    return descriptor >= 0


class HostMemory(unittest.TestCase):
    def check(self, *arguments, **variables):
        program = build(SOURCE, target(90), "-lineinfo", "-g", "-Xcompiler=-fno-optimize-sibling-calls")
        done, report = reporting("check", "--gpu", "h100", program, *arguments, **variables)
        return done, report["findings"]

    def assert_found(self, scenario, lines, **variables):
        done, findings = self.check(scenario, **variables)
        self.assertEqual((done.returncode, {found["kind"] for found in findings}), (1, {"stream-race"}), done.stderr)
        places = [{place["line"] for place in found["locations"]} for found in findings]
        self.assertTrue(any(set(lines) <= each for each in places), f"{lines}\n{done.stderr}")
        return done

    @unittest.skipUnless(allows_perf_events(), "the system allows no perf events")
    @unittest.skipIf(SANITIZED, "a sanitizer has a memcpy of its own")
    def test_with_perf_events_the_access_has_its_own_line(self):
        self.assertEqual(len(MARKS), 13)
        for scenario, marks in MARKS.items():
            with self.subTest(scenario):
                done = self.assert_found(scenario, marks.values())
                for verb in marks.keys() & {"reads", "writes"}:
                    self.assertRegex(done.stderr, rf"the host {verb} it\n +at +\S+:{marks[verb]} ")

    def test_without_them_it_has_the_line_of_the_next_call(self):
        for scenario, marks in MARKS.items():
            if scenario not in NEED_SAMPLES:
                with self.subTest(scenario):
                    lines = [marks[mark] for mark in ("work", "call") if mark in marks]
                    self.assert_found(scenario, lines, WITHOUT_PERF="1")

    def test_a_read_that_could_not_be_judged_is_mentioned(self):
        done, findings = self.check("shared_page", WITHOUT_PERF="1")
        self.assertEqual(findings, [])
        self.assertIn("check cannot see which bytes the host read", done.stderr)

    def test_with_no_page_map_writes_are_found_and_the_rest_is_mentioned(self):
        lacks = {"WITHOUT_PERF": "1", "WITHOUT_PAGE_MAP": "1"}
        self.assert_found("source", [MARKS["source"]["work"]], **lacks)
        done, findings = self.check("whole_page", **lacks)
        self.assertEqual(findings, [])
        self.assertIn("check cannot see the host's reads", done.stderr)

    def test_waiting_first_is_clean(self):
        for scenario in MARKS:
            with self.subTest(scenario):
                done, _ = self.check(scenario, "fixed")
                self.assertEqual((done.returncode, done.stderr), (0, "warpglass: no findings\n"))

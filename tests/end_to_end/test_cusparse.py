"""The stand-in for cuSPARSE: its answers against a card's, its laws, and what `check` makes of it."""

import re
import unittest

from harness import HERE, build, library_headers, reporting, warpglass
from questions import assert_marked_bugs_are_found

SOURCE = HERE / "cusparse.cpp"
SUMS = r"=(\S+)/(\S+)"


def linked(source):
    return build(source, *library_headers(), "-lcusparse", "-std=c++20", "-O0", "-g")


class Cusparse(unittest.TestCase):
    def report(self, command, *arguments):
        return reporting(command, linked(SOURCE), *arguments)

    def test_statuses_and_results_are_those_of_the_card(self):
        done = warpglass("run", "--gpu", "h200", linked(HERE / "cusparse_answers.cpp"))
        recorded = (HERE / "cusparse_answers.txt").read_text().splitlines()
        self.assertEqual((done.returncode, len(done.stdout.splitlines())), (0, len(recorded)), done.stderr)
        for ours, theirs in zip(done.stdout.splitlines(), recorded):
            with self.subTest(theirs):
                self.assertEqual(re.sub(SUMS, "", ours), re.sub(SUMS, "", theirs))
                for (total, _), (expected, size) in zip(re.findall(SUMS, ours), re.findall(SUMS, theirs)):
                    self.assertAlmostEqual(float(total), float(expected), delta=1e-4 * float(size))

    def test_random_matrices_keep_the_laws_of_algebra_and_check_finds_nothing(self):
        done, report = self.report("check", "laws")
        self.assertEqual((done.returncode, done.stdout, report["findings"]), (0, "0\n", []), done.stderr)

    def test_a_graph_outlives_the_descriptors_and_reads_scalars_when_it_is_replayed(self):
        done, _ = self.report("check", "graph")
        self.assertEqual((done.returncode, done.stdout), (0, "43\n430\n"), done.stderr)

    def test_check_finds_each_bug_at_its_line_and_its_correction_is_clean(self):
        assert_marked_bugs_are_found(self, linked(SOURCE), SOURCE, 6)

    def test_an_index_offset_or_size_out_of_range_faults_with_its_cause(self):
        causes = {
            "column": "element 2 of A's indices is 3, and must be from 0 to 2",
            "negative": "element 2 of A's indices is -1",
            "backwards": "element 2 of A's offsets is 3, and must be at least 4",
            "beyond": "element 3 of A's offsets is 1073741824, and there are 4 entries",
            "huge": "bytes of y",
        }
        for scenario, cause in causes.items():
            with self.subTest(scenario):
                done = warpglass("run", linked(SOURCE), scenario)
                self.assertEqual(done.stdout, "error 700\n", done.stderr)
                self.assertIn("illegal address in the stand-in for cusparseSpMV", done.stderr)
                self.assertIn(cause, done.stderr)

    def test_trace_shows_a_labelled_span(self):
        done, report = self.report("trace", "product")
        self.assertEqual(done.stdout, "43\n")
        self.assertIn("a stand-in ran cusparseSpMV; its results and times are not the card's", done.stderr)
        spans = {event["name"] for event in report["traceEvents"] if event.get("cat") == "stand-in"}
        self.assertEqual(spans, {"cusparseSpMV (stand-in)"})

    def test_a_call_with_no_stand_in_stops_the_run(self):
        done = warpglass("run", linked(SOURCE), "unknown")
        self.assertEqual((done.returncode, done.stdout), (125, ""))
        self.assertIn("the cuSPARSE call cusparseLoggerSetLevel is not modelled", done.stderr)

"""The stand-in for cuSOLVER: its answers against a card's, and what the commands make of it."""

import os
import re
import subprocess
import sys
import unittest

from harness import HERE, LIBRARIES, WARPGLASS, build, library_headers, marked_bugs, reporting, target, warpglass

SOURCE = HERE / "cusolver.cu"
SUMS = r"=(\S+)/(\S+)"


def program():
    return build(SOURCE, *library_headers(), "-lcusolver", "-lcusparse", "-O0", target(90), "-lineinfo", "-g")


def answers(questions, *options):
    command = [WARPGLASS, *options, "--gpu", "h200", sys.executable, "-B", HERE / "cusolver_answers.py"]
    environment = os.environ | {"LD_LIBRARY_PATH": str(LIBRARIES)}
    return subprocess.run(command, input="\n".join(questions), env=environment, capture_output=True, text=True)


def agree(ours, theirs):
    """Statuses and infos exactly, and sums within the card's rounding and the digits that were recorded."""
    rounding = 1e-4 if re.match(r"[SC]|.*type=[SC]", theirs) else 1e-6
    return re.sub(SUMS, "", ours) == re.sub(SUMS, "", theirs) and all(
        abs(float(total) - float(expected)) <= rounding * float(size) + 1e-6 * abs(float(expected))
        for (total, _), (expected, size) in zip(re.findall(SUMS, ours), re.findall(SUMS, theirs))
    )


class Cusolver(unittest.TestCase):
    def setUp(self):
        self.recorded = (HERE / "cusolver_answers.txt").read_text().splitlines()

    def report(self, command, *arguments):
        return reporting(command, "--gpu", "h100", *arguments)

    def test_statuses_infos_and_results_are_those_of_the_card(self):
        """A line that starts with "!" is one on which the stand-in is known to differ."""
        done = answers([line.lstrip("! ") for line in self.recorded], "run")
        self.assertEqual(done.returncode, 0, done.stderr)
        pairs = zip(done.stdout.splitlines(), self.recorded, strict=True)
        unexpected = [
            (ours, theirs) for ours, theirs in pairs if agree(ours, theirs.lstrip("! ")) == (theirs[0] == "!")
        ]
        self.assertEqual(unexpected, [])

    def test_check_finds_nothing_in_any_routine(self):
        done = answers(
            [line for line in self.recorded if re.match(r"\w+ -> [0 ]+info=0", line)], "check", "--leak-check=no"
        )
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertGreater(len(done.stdout.splitlines()), 100)

    def test_sparse_solvers_give_the_answers_of_the_card(self):
        done = warpglass("check", program(), "sparse")
        self.assertEqual(done.stdout, (HERE / "cusolver_sparse.txt").read_text(), done.stderr)

    def test_a_solve_is_labelled_and_traced_on_its_stream(self):
        done, report = self.report("trace", program(), "solve")
        self.assertEqual((done.returncode, done.stdout), (0, "0.02778\n0\n"), done.stderr)
        self.assertIn("a stand-in ran cusolverDnSpotrf and cusolverDnSpotrs", done.stderr)
        spans = [
            (each["name"], each["args"]["stream"]) for each in report["traceEvents"] if each.get("cat") == "stand-in"
        ]
        self.assertEqual(set(spans), {(f"cusolverDnS{name} (stand-in)", "stream 1") for name in ("potrf", "potrs")})

    def test_a_graph_reads_the_matrix_when_it_is_replayed(self):
        done = warpglass("check", program(), "graph")
        self.assertEqual((done.returncode, done.stdout), (0, "7\n0\n1\n2\n"), done.stderr)

    def test_check_finds_each_bug_at_its_line_and_its_correction_is_clean(self):
        marks = marked_bugs(SOURCE)
        self.assertEqual(len(marks), 4)
        for scenario, (kind, line) in marks.items():
            with self.subTest(scenario):
                done, report = self.report("check", program(), scenario)
                self.assertEqual({found["kind"] for found in report["findings"]}, {kind}, done.stderr)
                self.assertIn({"file": str(SOURCE), "line": line}, report["findings"][0]["locations"], done.stderr)
                done, _ = self.report("check", program(), scenario, "fixed")
                self.assertEqual(done.returncode, 0, done.stderr)

    def test_a_refusal_is_explained_and_sets_info(self):
        done = warpglass("run", program(), "refused")
        self.assertEqual(done.stdout, "1\n-4\n")
        self.assertIn("lda is 11, and must be at least 12", done.stderr)

    def test_a_wild_size_or_pivot_faults_as_a_kernel_would(self):
        for scenario in ("huge", "pivots"):
            with self.subTest(scenario):
                done = warpglass("run", program(), scenario)
                self.assertEqual(done.stdout, "error 700\n" * 2, done.stderr)
                self.assertIn("illegal address in the stand-in for cusolverDnSgetr", done.stderr)

    def test_a_call_with_no_stand_in_stops_the_run(self):
        done = warpglass("run", program(), "unknown")
        self.assertEqual((done.returncode, done.stdout), (125, ""))
        self.assertIn("the cuSOLVER call cusolverDnSsytri is not modelled", done.stderr)

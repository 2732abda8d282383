"""The stand-in for cuRAND's device generators: its answers against a card's, and what the commands make of it."""

import unittest
from pathlib import Path

from harness import HERE, build, library_headers, target, warpglass
from questions import assert_marked_bugs_are_found, assert_recorded_answers

SOURCE = HERE / "curand.cu"


def linked(source, *flags):
    """NVIDIA's own library is needed, and lies beside its headers."""
    homes = [Path(flag.removeprefix("-I")).resolve().parent for flag in library_headers()]
    library = next(file for home in homes for file in home.glob("lib*/libcurand.so.10"))
    return build(source, *library_headers(), f"-Xlinker={library},-rpath,{library.parent}", "-O0", *flags)


def program():
    return linked(SOURCE, target(90), "-lineinfo", "-g")


class Curand(unittest.TestCase):
    def test_statuses_and_numbers_are_those_of_the_card(self):
        assert_recorded_answers(self, linked(HERE / "curand_answers.cpp"), HERE / "curand_answers.txt")

    def test_check_finds_each_bug_at_its_line_and_its_correction_is_clean(self):
        assert_marked_bugs_are_found(self, program(), SOURCE, 3)

    def test_draws_get_their_numbers_in_the_order_of_the_calls(self):
        done = warpglass("run", program(), "order")
        self.assertEqual((done.returncode, done.stdout), (0, "1 0.5\n"), done.stderr)
        self.assertIn("a stand-in ran curandGenerateUniform", done.stderr)

    def test_a_wild_size_faults_as_a_kernel_would(self):
        done = warpglass("run", program(), "huge")
        self.assertEqual(done.stdout, "error 700\n", done.stderr)
        self.assertIn("illegal address in the stand-in for curandGenerateUniform", done.stderr)

    def test_a_kernel_draws_from_a_poisson_distribution(self):
        done = warpglass("check", program(), "discrete")
        self.assertEqual((done.returncode, len(done.stdout.splitlines())), (0, 3), done.stderr)
        for expected, mean in (map(float, line.split()) for line in done.stdout.splitlines()):
            self.assertAlmostEqual(mean, expected, delta=4 * (expected / 4096) ** 0.5)

    def test_a_call_with_no_stand_in_stops_the_run(self):
        done = warpglass("run", program(), "method")
        self.assertEqual(done.returncode, 125)
        self.assertIn("the program uses cuRAND (curandGeneratePoissonMethod)", done.stderr)

"""The stand-in for cuFFT: its answers against a card's, and what the commands make of it."""

import unittest

from harness import HERE, build, library_headers, target, warpglass
from questions import assert_marked_bugs_are_found, assert_recorded_answers

SOURCE = HERE / "cufft.cu"


def linked(source, *flags):
    return build(source, *library_headers(), "-lcufft", "-O0", *flags)


def program():
    return linked(SOURCE, target(90), "-lineinfo", "-g")


class Cufft(unittest.TestCase):
    def test_statuses_and_results_are_those_of_the_card(self):
        assert_recorded_answers(self, linked(HERE / "cufft_answers.cpp"), HERE / "cufft_answers.txt")

    def test_check_finds_each_bug_at_its_line_and_its_correction_is_clean(self):
        assert_marked_bugs_are_found(self, program(), SOURCE, 4)

    def test_a_graph_outlives_its_plan_and_leaves_the_padding_unread(self):
        done = warpglass("check", program(), "graph")
        self.assertEqual((done.returncode, done.stdout), (0, "64\n192\n"), done.stderr)
        self.assertIn("a stand-in ran cufftExecR2C; its results and times are not the card's", done.stderr)

    def test_two_gpus_share_a_transform(self):
        done = warpglass("check", "--devices", 2, program(), "two")
        self.assertEqual((done.returncode, done.stdout), (0, "2048 0 on GPU 1\n" * 2), done.stderr)

    def test_a_wild_pointer_or_size_faults_as_a_kernel_would(self):
        for scenario in ("null", "huge"):
            with self.subTest(scenario):
                # Before the fault, outputs run into inputs, which is a race on more threads.
                done = warpglass("run", "--threads", 1, program(), scenario)
                self.assertEqual(done.stdout, "error 700\n", done.stderr)
                self.assertIn("illegal address in the stand-in for cufftExecR2C", done.stderr)

    def test_a_callback_stops_the_run(self):
        done = warpglass("run", program(), "callback")
        self.assertEqual(done.returncode, 125)
        self.assertIn("the cuFFT call cufftXtSetCallback is not modelled", done.stderr)

    def test_each_release_gives_its_version(self):
        for number, version in ((11, "11303\n"), (12, "12000\n")):
            call = f"CDLL('libcufft.so.{number}').cufftGetVersion(byref(v))"
            ask = f"from ctypes import *; v = c_int(); {call}; print(v.value)"
            self.assertEqual(warpglass("run", "python3", "-c", ask).stdout, version)

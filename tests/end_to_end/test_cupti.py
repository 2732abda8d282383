"""The stand-in for CUPTI: its answers against a card's, and the times in its records."""

import itertools
import json
import re
import tempfile
import unittest
from pathlib import Path

from harness import BUILD, HERE, build, target, warpglass


def linked(name):
    headers = re.search(r"^WARPGLASS_CUPTI_HEADERS:\w+=(.*)$", (BUILD / "CMakeCache.txt").read_text(), re.MULTILINE)[1]
    return build(HERE / name, target(90), f"-I{headers}", "-lcupti", "-lcuda")


class Cupti(unittest.TestCase):
    def client(self, *command, buffer_bytes=4096):
        """Each kernel's start, end and correlation; the time after them, the records dropped, and the events' time."""
        done = warpglass(*command, linked("cupti.cu"), buffer_bytes)
        self.assertEqual(done.returncode, 0, done.stderr)
        *kernels, last = (line.split() for line in done.stdout.splitlines())
        return [[int(word) for word in kernel[2:]] for kernel in kernels], *map(int, last)

    def test_statuses_records_and_callbacks_are_those_of_the_card(self):
        done = warpglass("run", "--gpu", "h200", linked("cupti_answers.cu"))
        self.assertEqual(done.stdout.splitlines(), (HERE / "cupti_answers.txt").read_text().splitlines(), done.stderr)

    def test_kernels_keep_their_order_across_streams_and_take_the_time_between_events(self):
        for command in ("run", "check"):
            with self.subTest(command):
                kernels, now, dropped, between_events = self.client(command)
                self.assertEqual((len(kernels), dropped), (9, 0))
                for (_, end, call), (start, _, later_call) in itertools.pairwise(kernels):
                    self.assertLessEqual(end, start)
                    self.assertLess(call, later_call)
                self.assertLess(kernels[-1][1], now)
                total = sum(end - start for start, end, _ in kernels[:8])
                self.assertAlmostEqual(total, between_events, delta=0.15 * between_events)

    def test_under_profile_they_take_the_times_of_its_report(self):
        with tempfile.TemporaryDirectory() as folder:
            kernels, *_ = self.client("profile", "--json", Path(folder) / "r.json")
            launches = json.loads((Path(folder) / "r.json").read_text())["launches"]
        for (start, end, _), launch in zip(kernels, launches[1:], strict=True):
            self.assertAlmostEqual(end - start, launch["metrics"]["gpu__time_duration.sum"], delta=2)

    def test_a_small_buffer_takes_one_record_at_a_time_and_a_tiny_one_none(self):
        for buffer_bytes, expected in ((400, (9, 0)), (16, (0, 9))):
            kernels, _, dropped, _ = self.client("run", buffer_bytes=buffer_bytes)
            self.assertEqual((len(kernels), dropped), expected)

    def test_what_is_not_modelled_stops_by_name(self):
        done = warpglass("run", linked("cupti.cu"), 4096, 40)
        self.assertEqual(done.returncode, 125)
        self.assertIn("CUPTI's activity of kind 40 is not modelled", done.stderr)
        done = warpglass("run", "python3", "-c", "import ctypes; ctypes.CDLL('libcupti.so').cuptiPCSamplingStart(0)")
        self.assertEqual(done.returncode, 125)
        self.assertIn("the CUPTI call cuptiPCSamplingStart is not modelled", done.stderr)

    def test_each_release_gives_its_version(self):
        ask = "import ctypes as c; v = c.c_int(); c.CDLL('libcupti.so.{}').cuptiGetVersion(c.byref(v)); print(v.value)"
        versions = [warpglass("run", "python3", "-c", ask.format(release)).stdout for release in (12, 13)]
        self.assertEqual(versions, ["26\n", "130001\n"])

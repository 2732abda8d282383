"""`warpglass compare` judges what programs end with. What the two programs print is the witness."""

import os
import unittest

from harness import HERE, build, reporting

# The ways of results.cu that have the results of way 0, and those that have a mistake.
WAYS = {
    "launches": ([1, 2, 3, 4], [10, 11, 12]),
    "offset": ([], [10]),
    "order": ([], [10]),
    "two_outputs": ([1], [10, 11, 12]),
    "copies": ([1, 2, 3, 4, 5, 6, 7, 8, 9], [10, 11, 12, 13, 14, 15]),
    "rounds": ([0], [10]),
    "symbols": ([0], [10]),
    "managed_symbols": ([0], [10]),
    "arrays": ([1], [10]),
    "graphs": ([1], [10, 11]),
    "managed": ([1, 2], [10, 11, 12]),
    "mapped": ([1, 2], [10, 11, 12]),
    "registered": ([1, 2], [10, 11, 12]),
    "steps": ([1, 2], [10]),
    "sparse": ([1], [10]),
    "polls": ([0], [10]),
    "stand_in": ([1], [10]),
    "returned": ([0], [10]),
    "prints": ([1], [10, 11, 12]),
    "pointers": ([1, 2, 3], [10, 11, 12]),
    "streams": ([1, 2], [10]),
    "threads": ([1], [10]),
    "processes": ([1], [10]),
    "racing_scratch": ([0], []),
}
SEEDS = int(os.environ.get("TEST_SEEDS", "40"))


def results():
    return build(HERE / "results.cu", "-arch=sm_90", "-lcublas")


class Judging(unittest.TestCase):
    def compare(self, *arguments):
        self.done, self.report = reporting("compare", *arguments)
        self.assertEqual("Identical" in self.done.stderr, self.report["verdict"] == "identical", self.done.stderr)
        return self.done.returncode, self.report["verdict"]

    def expect(self, outcome, name, ways, *options):
        a, b = ([results(), name, way] for way in ways)
        self.assertEqual(self.compare(*options, *a, "--", *b), outcome, self.done.stderr)

    def print_the_same(self):
        output = self.done.stdout
        return output[: len(output) // 2] == output[len(output) // 2 :]


class Results(Judging):
    def test_equal_results_are_identical_however_they_come_about(self):
        for name, (ways, _) in WAYS.items():
            for way in ways:
                with self.subTest(name, way=way):
                    self.expect((0, "identical"), name, (0, way))
                    self.assertTrue(self.print_the_same() and self.report["identical"])
                    self.assertFalse(any(buffer["differing"] for buffer in self.report["buffers"]))

    def test_each_mistake_makes_a_difference_that_has_a_cause(self):
        for name, (_, ways) in WAYS.items():
            for way in ways:
                with self.subTest(name, way=way):
                    self.expect((1, "different"), name, (0, way) if way % 2 == 0 else (way, 0))
                    self.assertFalse(self.print_the_same() or self.report["identical"])
                    self.assertIn("summary", self.report["cause"])

    def test_causes_outside_the_launches_are_named(self):
        for name, way, kind, words in (
            ("launches", 12, "last-writer", "In B it was last written by a fill"),
            ("stand_in", 10, "last-writer", "cublasSscal"),
            ("copies", 10, "extra-result", "only in A"),
            ("copies", 11, "placement", "side by side"),
            ("prints", 10, "printf", '"thread 0 says 42" in B'),
        ):
            self.expect((1, "different"), name, (0, way))
            self.assertEqual(self.report["cause"]["kind"], kind)
            self.assertIn(words, self.report["cause"]["summary"])

    def test_a_difference_that_no_launch_shows_is_among_the_buffers(self):
        self.expect((1, "different"), "launches", (0, 12))
        found = [(each["kernel"], each["differing"]) for each in self.report["buffers"] if each["differing"]]
        self.assertEqual(found, [("twice / a fill", 1)])

    def test_launches_without_a_partner_count_in_the_time(self):
        self.expect((0, "identical"), "launches", (0, 1))
        self.assertEqual((self.report["a"]["unpaired"], self.report["speed"]["verdict"]), (2, "B faster"))
        self.expect((0, "identical"), "stand_in", (0, 1))
        self.assertEqual(self.report["speed"]["verdict"], "cannot tell")


class Limits(Judging):
    def test_a_tolerance_reaches_floats_alone_whoever_wrote_them(self):
        for name, way, option, outcome in (
            ("mixed", 10, "--rtol=1e-3", (0, "within-tolerance")),
            ("mixed", 11, "--rtol=1e-3", (1, "different")),
            ("mixed", 12, "--atol=1e-3", (1, "different")),
            ("structures", 10, "--atol=1e-3", (0, "within-tolerance")),
            ("structures", 11, "--atol=1e-3", (1, "different")),
            ("stand_in", 11, "--rtol=1e-6", (0, "within-tolerance")),
            ("prints", 10, "--atol=5", (1, "different")),
        ):
            with self.subTest(name, way=way):
                self.expect(outcome, name, (0, way), "--no-why", option)

    def test_chosen_launches_that_agree_do_not_make_the_programs_identical(self):
        self.expect((0, "launches-agree"), "launches", (0, 12), "--kernel", "twice")
        self.assertFalse(self.report["identical"])
        self.expect((0, "launches-agree"), "managed", (0, 11), "--launch-count", 1)
        self.expect((0, "identical"), "launches", (0, 0), "--kernel", "twice")

    def test_what_stays_on_the_gpu_is_mentioned_and_judged_on_request(self):
        self.expect((0, "identical"), "unfetched", (0, 1))
        self.assertIn("their launches differ in 64 elements", self.report["summary"])
        self.assertEqual([each["differing"] for each in self.report["unfetched"]], [64])
        self.expect((1, "different"), "unfetched", (0, 1), "--every-launch")

    def test_another_order_is_accepted_only_on_request(self):
        self.expect((125, "incomplete"), "threads", (0, 11))
        for name, way in ("threads", 11), ("copies", 11), ("prints", 12):
            self.expect((0, "reordered"), name, (0, way), "--any-order")
            self.assertFalse(self.report["identical"])
        self.expect((1, "different"), "threads", (0, 10), "--any-order")

    def test_a_run_that_went_wrong_proves_no_equality(self):
        self.expect((125, "incomplete"), "refused", (0, 10))
        self.assertFalse(self.report["identical"])
        self.assertIn("The run of B", self.report["summary"])
        self.expect((0, "identical"), "refused", (0, 10), "--allow", "refusal")
        self.expect((2, "error"), "faults", (0, 10))
        self.expect((125, "incomplete"), "faults", (0, 10), "--kernel", "fill")


class RandomPrograms(Judging):
    def compare_forms(self, seed, form):
        program = build(HERE / "random_work.cu", "-arch=sm_90")
        return self.compare("--no-why", program, seed, "plain", "--", program, seed, form)

    def test_a_mistake_passes_only_if_all_that_the_host_got_is_equal(self):
        visible = 0
        for seed in range(2 * SEEDS):
            with self.subTest(seed=seed):
                outcome = self.compare_forms(seed, "mistaken")
                if not self.print_the_same():
                    visible += 1
                    self.assertEqual(outcome, (1, "different"), self.done.stderr)
                elif seed % 2 == 0:  # The others write memory that the host can read and may not.
                    self.assertEqual(outcome, (0, "identical"), self.done.stderr)
        self.assertTrue(SEEDS // 2 < visible < 2 * SEEDS, visible)

    def test_the_same_work_in_another_form_is_identical(self):
        for seed in range(SEEDS):
            with self.subTest(seed=seed):
                self.assertEqual(self.compare_forms(seed, "recast"), (0, "identical"), self.done.stderr)
                self.assertTrue(self.print_the_same())

"""--skip-repeats reuses launches where it can, and never changes what a program prints."""

import unittest

from harness import HERE, WARPGLASS, build, reporting, target, warpglass


def program():
    return build(HERE / "repeats.cu", target(90), "-lcuda")


class Repeats(unittest.TestCase):
    def skip(self, *scenario, options=(), threads=3, **variables):
        """Runs with and without the flag, holds the outputs equal, and returns the counts."""
        plain = warpglass("run", "--threads", threads, *options, program(), *scenario)
        self.assertEqual(plain.returncode, 0, plain.stdout + plain.stderr)
        flags = ["--threads", threads, "--skip-repeats", *options]
        skipping, report = reporting("run", *flags, program(), *scenario, **variables)
        self.assertEqual((skipping.returncode, skipping.stdout), (0, plain.stdout), skipping.stderr)
        counts = report["repeats"]
        self.assertIn(f"reused {counts['reused']} of {counts['launches']} launches", skipping.stderr)
        self.assertNotIn("reused", plain.stderr)
        return counts

    def test_random_sequences_give_the_same_bits_and_times(self):
        for seed in range(8):
            with self.subTest(seed=seed):
                counts = self.skip("random", seed, threads=1 + seed % 3)
                self.assertGreater(counts["reused"], counts["launches"] // 5)

    def test_a_launch_is_reused_from_its_third_time(self):
        for scenario in "same", "cleared", "scratch", "texture", "tensor_map", "cooperative", "large":
            with self.subTest(scenario):
                self.assertEqual(self.skip(scenario)["reused"], 8)

    def test_independent_streams_are_reused(self):
        self.assertEqual(self.skip("streams")["reused"], 16)

    def test_a_write_by_another_device_is_seen(self):
        counts = self.skip("devices", options=["--devices", 2])
        self.assertEqual((counts["reused"], counts["simulated"]["new_inputs"]), (14, 2))

    def test_what_cannot_be_reused_is_named(self):
        for scenario, reason in [
            ("distinct", "new"),
            ("accumulate", "new_inputs"),
            ("clock", "reads_clock"),
            ("grid_id", "reads_grid_id"),
            ("print", "calls_driver"),
            ("allocate", "calls_driver"),
            ("host_answers", "shares_memory"),
            ("kernel_answers", "disturbed"),
            ("stream_answers", "disturbed"),
        ]:
            with self.subTest(scenario):
                counts = self.skip(scenario)
                self.assertEqual(counts["reused"], 0)
                self.assertGreaterEqual(counts["simulated"][reason], 8)

    def test_a_launch_faults_once_its_memory_is_freed(self):
        self.assertEqual(self.skip("freed")["reused"], 6)
        self.assertIn("cudaErrorIllegalAddress", warpglass("run", "--skip-repeats", program(), "freed").stdout)

    def test_memory_is_bounded(self):
        counts = self.skip("large", WARPGLASS_REPEATS_MIB="1")
        self.assertEqual((counts["reused"], counts["simulated"]["too_large"]), (0, 9))

    def test_a_shell_can_set_it_for_every_later_command(self):
        script = 'eval "$("$0" env --skip-repeats)"; "$1" same; "$1" same'
        self.assertIn("reused 16 of 20", warpglass("run", "sh", "-c", script, WARPGLASS, program()).stderr)

    def test_instruments_see_every_launch(self):
        _, report = reporting("profile", program(), "same", WARPGLASS_SKIP_REPEATS="1")
        self.assertEqual(len(report["launches"]), 10)

    def test_it_is_refused_with_a_reason_where_it_would_mislead(self):
        for command, reason in [
            (["run", "--schedule", 1], "new order"),
            (["check"], "every access"),
            (["profile"], "caches"),
            (["trace"], "caches"),
            (["compare"], "caches"),
        ]:
            with self.subTest(command):
                done = warpglass(*command, "--skip-repeats", "true")
                self.assertEqual(done.returncode, 2)
                self.assertIn(reason, done.stderr)

    def test_a_malformed_setting_is_refused(self):
        for name in "WARPGLASS_SKIP_REPEATS", "WARPGLASS_REPEATS_MIB":
            done = warpglass("run", program(), "same", **{"WARPGLASS_SKIP_REPEATS": "1", name: "many"})
            self.assertNotEqual(done.returncode, 0)
            self.assertIn(f"bad {name} 'many'", done.stderr)

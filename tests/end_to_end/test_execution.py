"""Kernels that wait, fault or hang."""

import os
import pty
import select
import signal
import subprocess
import unittest

from harness import HERE, PROGRAMS, ROOT, WARPGLASS, build, line_with, scenarios, target, warpglass, widths


def run(scenario, *options, **variables):
    return warpglass("run", *options, scenarios(), scenario, **variables)


def place_of(marker):
    return f"scenarios.cu:{line_with(HERE / 'scenarios.cu', marker)}"


class Waiting(unittest.TestCase):
    def test_one_thread_can_wait_for_a_block_a_stream_or_the_host(self):
        for scenario in ["last_block", "other_stream", "host_flag"]:
            for threads in [1, 3]:
                with self.subTest(scenario, threads=threads):
                    self.assertEqual(run(scenario, "--threads", threads).stdout, "cudaSuccess 42\n")

    def test_the_clock_advances_and_repeats(self):
        first = run("clock").stdout
        self.assertIn(int(first.split()[1]), range(100000, 101000))
        self.assertEqual(run("clock").stdout, first)

    def test_a_deadlock_says_where_each_warp_waits(self):
        done = run("deadlock")
        self.assertEqual(done.returncode, 125)
        self.assertRegex(done.stderr, r"deadlock in kernel mismatched_barriers")
        self.assertRegex(done.stderr, r"warp 0 .* on barrier 1, which 1 of 2 warps have reached, at .*scenarios.cu")
        self.assertRegex(done.stderr, r"warp 1 .* on barrier 2")

    def test_an_mbarrier_that_nobody_reaches_is_a_deadlock(self):
        done = run("mbarrier_deadlock")
        self.assertEqual(done.returncode, 125)
        self.assertIn("on an mbarrier", done.stderr)

    def test_a_terminal_shows_progress_and_an_interrupt_names_the_instruction(self):
        ours, theirs = pty.openpty()
        command = [WARPGLASS, "run", scenarios(), "for_ever"]
        with subprocess.Popen(
            command,
            stderr=theirs,
            env=os.environ | {"TERM": "xterm", "CI": ""},
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process:

            def read_until(wanted):
                shown = ""
                while wanted not in shown and select.select([ours], [], [], 120)[0]:
                    shown += os.read(ours, 4096).decode()
                return shown

            progress = read_until("of wait_for")
            process.send_signal(signal.SIGINT)
            last_words = read_until("blocks done")
        self.assertIn("0% (0 of 1 blocks", progress)
        self.assertRegex(last_words, r"interrupted in kernel wait_for.*block \(0, 0, 0\),\s+in `.+` at 0x")
        self.assertEqual(process.returncode, 130)


class Faults(unittest.TestCase):
    def test_a_wild_pointer_gets_the_cards_code_and_one_message(self):
        for scenario, code, cause in [
            ("null_pointer", "cudaErrorIllegalAddress", "null pointer"),
            ("host_pointer", "cudaErrorIllegalAddress", "plain host pointer"),
            ("misaligned", "cudaErrorMisalignedAddress", "no multiple of 4"),
        ]:
            with self.subTest(scenario):
                done = run(scenario)
                self.assertEqual((done.returncode, done.stdout), (0, f"{code} 0\n"))
                self.assertEqual(done.stderr.count("warpglass:"), 1)
                for part in [cause, place_of("THE STORE"), "thread (0, 0, 0)", "remedy:"]:
                    self.assertIn(part, done.stderr)

    def test_what_was_known_of_an_address_register_hides_no_fault(self):
        for scenario, thread, cause in [("short_chain", 31, "null pointer"), ("masked_index", 8, "that the block has")]:
            with self.subTest(scenario):
                done = run(scenario)
                self.assertEqual(done.stdout, "cudaErrorIllegalAddress 0\n")
                self.assertIn(f"thread ({thread}, 0, 0)", done.stderr)
                self.assertIn(cause, done.stderr)

    def test_an_assertion_prints_as_on_the_card(self):
        for scenario in ["assertion", "assertion_long_before"]:
            with self.subTest(scenario):
                done = run(scenario)
                self.assertEqual(done.stdout, "cudaErrorAssert 0\n")
                self.assertIn("insist(int): block: [0,0,0], thread: [0,0,0] Assertion `value == 0` failed", done.stderr)

    def test_the_host_cannot_read_device_memory(self):
        self.assertEqual(run("host_reads_device").returncode, 128 + signal.SIGSEGV)

    def test_blackwell_loads_chosen_words(self):
        done = warpglass("run", "--gpu", "b200", build(HERE / "blackwell.cu", target("100a")))
        self.assertEqual((done.returncode, done.stdout), (0, "1457\n"))

    def test_what_is_not_modelled_stops_the_run_by_name(self):
        for scenario, parts in [
            ("unknown_instruction", ["SR_PM0", "read_counter", place_of("THE COUNTER")]),
            ("unknown_call", ["cudaGraphicsUnregisterResource"]),
        ]:
            done = run(scenario)
            self.assertEqual((done.returncode, done.stdout), (125, ""))
            for part in parts:
                self.assertIn(part, done.stderr)

    def test_a_queued_kernel_reads_a_texture_that_has_been_destroyed_since(self):
        self.assertEqual(run("destroyed_texture").stdout, "cudaSuccess 7\n")

    def test_a_forked_child_has_no_context(self):
        self.assertEqual(run("fork").stdout, "cudaSuccess 3\n")


class Repeatability(unittest.TestCase):
    def test_fresh_memory_is_not_zero_and_follows_the_seed(self):
        values = [run("fresh_memory", "--seed", seed).stdout for seed in [1, 1, 2]]
        self.assertEqual(values[0], values[1])
        self.assertNotIn(values[0], [values[2], "cudaSuccess 0\n"])

    def test_the_hosts_floating_point_mode_changes_nothing(self):
        self.assertEqual(run("default_mode").stdout, f"cudaSuccess {0x3DE38E3A ^ 2}\n")
        self.assertEqual(run("fast_math_mode").stdout, run("default_mode").stdout)

    def test_every_vector_width_draws_the_cards_mandelbrot(self):
        program = build(PROGRAMS / "classics" / "mandelbrot.cu", target(90))
        expected = (PROGRAMS / "classics" / "h100" / "mandelbrot.txt").read_text()
        for width in widths(self):
            self.assertEqual(warpglass("run", program, WARPGLASS_SIMD=width).stdout, expected)

    def test_a_width_that_the_build_lacks_is_refused(self):
        if "ssse3" in widths(self, ["ssse3"]):
            self.skipTest("this build has the narrowest width")
        done = warpglass("run", scenarios(), "clock", WARPGLASS_SIMD="ssse3")
        self.assertNotEqual(done.returncode, 0)
        self.assertIn("this build has only", done.stderr)

    def test_special_functions_agree_with_the_card_in_every_binade(self):
        program = build(ROOT / "tools" / "mufu" / "measure.cu", target(90))
        expected = (ROOT / "tests" / "records" / "mufu" / "sampled.txt").read_text()
        for width in widths(self, ["ssse3", "avx512"]):
            self.assertEqual(warpglass("run", program, "digests", 4099, WARPGLASS_SIMD=width).stdout, expected)

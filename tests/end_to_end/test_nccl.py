"""NCCL's stand-in: its answers against a card's, its results on several GPUs, and ranks that would hang."""

import os
import unittest

from harness import HERE, THREAD_SANITIZED, build, library_headers, line_with, reporting, target, warpglass

SOURCE = HERE / "nccl.cu"


def linked(source, *flags):
    return build(source, *library_headers(), "-lnccl", "-O0", *flags)


def program():
    return linked(SOURCE, target(90), "-lineinfo", "-g")


def line_of(mark):
    return line_with(SOURCE, f"// {mark}\n")


class Nccl(unittest.TestCase):
    def report(self, command, *scenario, options=()):
        return reporting(command, "--gpu", "h100", "--devices", 4, *options, program(), *scenario)

    def prints(self, expected, *scenario, commands=("run", "check")):
        for command in commands:
            done, _ = self.report(command, *scenario)
            self.assertEqual((done.returncode, done.stdout), (0, expected), done.stderr)

    def stop_of(self, *scenario):
        """What the one stop says, and its places."""
        done, report = self.report("run", *scenario)
        stops = [message for message in report["messages"] if message["kind"] == "stop"]
        self.assertEqual((done.returncode, len(stops) > 0), (125, True), done.stderr)
        for place in stops[0]["places"]:
            self.assertIn(place["what"], done.stderr)
        return stops[0]["what"], [(place["what"], place.get("line")) for place in stops[0]["places"]]

    def test_statuses_and_results_are_those_of_the_card(self):
        done = warpglass("run", "--gpu", "h200", linked(HERE / "nccl_answers.cpp"))
        self.assertEqual(done.stdout.splitlines(), (HERE / "nccl_answers.txt").read_text().splitlines())

    def test_random_calls_give_what_their_definitions_do(self):
        self.prints("done\n", "random_processes", 1)
        self.prints("done\n", "random_threads", 2)

    def test_a_graph_meets_the_other_ranks_at_each_launch(self):
        self.prints("18 8\n" * 2, "graph")

    def test_one_thread_drives_two_gpus_and_the_collective_orders_them(self):
        self.prints("11 3\n", "one_thread")
        done, _ = self.report("run", "one_thread", options=("--schedule", 1))
        self.assertEqual(done.stdout, "11 3\n", done.stderr)

    def test_a_communicator_that_does_not_block_forms_as_it_is_polled(self):
        self.prints("7\n0\n0\n", "polled", commands=["run"])

    def test_it_also_forms_while_nobody_polls_it(self):
        self.prints("7\nformed\n", "unpolled", commands=["run"])

    def test_communicators_may_have_one_id_in_turn(self):
        self.prints("done\n", "same_id", commands=["run"])

    def test_a_sender_may_be_far_ahead(self):
        self.prints("7 few mappings\n", "backlog", 2000, commands=["run"])

    def test_trace_times_a_collective_by_the_link(self):
        times = {}
        for gpu in ("h100", "h100-pcie"):
            events = reporting("trace", "--gpu", gpu, "--devices", 2, program(), "one_thread")[1]["traceEvents"]
            spans = {(event["name"], event["ts"], event["dur"]) for event in events if event.get("cat") == "stand-in"}
            ((name, _, times[gpu]),) = spans  # Both ranks have the same.
            self.assertEqual(name, "ncclAllReduce (stand-in)")
        # 36 MB at four fifths of 450 GB/s, and of PCIe 5's 63 GB/s.
        self.assertAlmostEqual(times["h100"], 106, delta=2)
        self.assertAlmostEqual(times["h100-pcie"], 720, delta=15)

    def test_a_mismatch_is_told_with_each_ranks_line(self):
        for option, difference in enumerate(["kind", "size", "type", "root", "reduction"]):
            with self.subTest(difference):
                what, places = self.stop_of("mismatch", option)
                self.assertEqual(what, f"ranks disagree on the {difference} of an NCCL collective")
                self.assertEqual(
                    [line for _, line in places], [line_of(each) for each in ("usual", difference, "usual")]
                )
                self.assertEqual(places[2][0], "rank 2 calls ncclReduce of 8 ncclInt32 by ncclSum with root 0")

    def test_a_receive_of_another_size_is_told_with_its_send(self):
        _, places = self.stop_of("short_receive")
        self.assertEqual([line for _, line in places], [line_of("long"), line_of("short")])

    def test_communicators_in_opposite_orders_are_told_and_a_slow_rank_is_not(self):
        for option in (0, 1):
            what, places = self.stop_of("crossed", option)
            self.assertEqual(what, "ranks wait for each other in NCCL")
            self.assertEqual([line for _, line in places], [line_of("crossed")] * 2)
            self.assertIn("rank 1 of communicator B waits for rank 0", places[1][0])
        self.prints("4\n" * 2, "crossed", 2, commands=["run"])

    def test_two_sends_wait_for_each_other_only_if_they_are_large(self):
        self.prints("1\n" * 2, "both_send", 1000)
        _, places = self.stop_of("both_send", 2_000_000)
        self.assertEqual([line for _, line in places], [line_of("send")] * 2)

    @unittest.skipIf(
        THREAD_SANITIZED, "its own thread looks like one of the program's, which might still make the call"
    )
    def test_a_rank_that_its_own_thread_leaves_out_is_told(self):
        what, places = self.stop_of("one_thread", 1)
        self.assertEqual((what, len(places)), ("ranks wait for each other in NCCL", 1))

    def test_the_others_end_when_a_rank_is_lost_and_nothing_stays(self):
        before = set(os.listdir("/dev/shm"))
        for option, how in enumerate(["has ended", "has left its communicator"]):
            what, places = self.stop_of("loss", option)
            self.assertEqual((what, places[0][1]), (f"rank 1 of 3 {how}, and another waits for it", line_of("loss")))
        self.assertEqual(
            {name for name in os.listdir("/dev/shm") if "nccl" in name or "warpglass" in name} - before, set()
        )

    def test_a_lost_rank_is_told_though_its_forked_worker_lives(self):
        what, places = self.stop_of("orphan")
        self.assertEqual((what, places[0][1]), ("rank 1 of 2 has ended, and another waits for it", line_of("orphan")))

    def test_a_program_may_go_on_without_a_lost_rank(self):
        self.prints("6 2\n" * 2, "loss", 2, commands=["run"])

    def test_check_sees_a_buffer_used_while_a_collective_has_it(self):
        done, report = self.report("check", "overlap", 0)
        self.assertEqual((done.returncode, {finding["kind"] for finding in report["findings"]}), (1, {"stream-race"}))
        self.assertIn(line_of("held"), [place["line"] for place in report["findings"][0]["locations"]])
        self.prints("", "overlap", 1)

    def test_check_wants_a_reduction_filled_unless_it_may_be_a_barrier(self):
        done, report = self.report("check", "unfilled", 2)
        self.assertEqual((done.returncode, {finding["kind"] for finding in report["findings"]}), (1, {"uninitialized"}))
        self.prints("", "unfilled", 1, commands=["check"])

"""What check and profile report does not depend on the number of threads."""

import json
import os

from harness import HERE, InFolder, build, target, warpglass

SEEDS = int(os.environ.get("TEST_SEEDS", "40"))


def program():
    return build(HERE / "checked_threads.cu", target(90), "-lineinfo")


def essence(finding):
    """Of several loads of one byte, a race between streams may name any."""
    return finding["kind"] if finding["kind"] == "stream-race" else json.dumps(finding)


def times_in(report):
    """A trace also has the host's own times, which differ from run to run."""
    if "launches" in report:
        return report["launches"]
    return [event["dur"] for event in report["traceEvents"] if event.get("cat") == "kernel"]


class Threads(InFolder):
    def outcome(self, command, threads, *arguments, **variables):
        report = self.folder / "report.json"
        done = warpglass(command, "--threads", threads, "--json", report, *arguments, **variables)
        return done.returncode, done.stdout, done.stderr, json.loads(report.read_text())

    def test_findings_and_results_are_those_of_one_thread_in_turn(self):
        kinds, forgiven, clean = set(), set(), 0
        for seed in range(SEEDS):
            with self.subTest(seed=seed):
                arguments = ["--gpu", "h100", program(), seed]
                status, printed, _, report = alone = self.outcome("check", 1, *arguments)
                self.assertEqual(self.outcome("check", 2 + seed % 7, *arguments), alone)

                # Beside the census, no launch is attempted.
                in_turn = self.outcome("check", 1, *arguments, WARPGLASS_COVERAGE=str(self.folder / "forms"))
                self.assertEqual((status, printed), in_turn[:2])
                self.assertEqual(report["forgiven"], in_turn[3]["forgiven"])
                self.assertEqual(set(map(essence, report["findings"])), set(map(essence, in_turn[3]["findings"])))
                kinds |= {finding["kind"] for finding in report["findings"]}
                forgiven |= set(report["forgiven"])
                clean += status == 0
        self.assertEqual(kinds, {"global-race", "shared-race", "stream-race", "out-of-bounds", "uninitialized"})
        self.assertIn("same-value", forgiven)
        self.assertGreater(clean, SEEDS // 8)

    def assert_predictions_are_those_of_one_thread(self, sms, threads, *arguments):
        # On so small a GPU, these launches have many waves.
        gpu = self.write("small.toml", f'base = "h100"\nsm_count = {sms}\n')
        for command in ("profile", "trace"):
            with self.subTest(command, sms=sms, threads=threads, arguments=arguments):
                alone, shared = (self.outcome(command, count, "--gpu", gpu, *arguments) for count in (1, threads))
                self.assertEqual(alone[0], 0, alone[2])
                self.assertEqual(alone[:2], shared[:2])
                self.assertEqual(times_in(alone[3]), times_in(shared[3]))
                self.assertGreaterEqual(len(times_in(alone[3])), 4)

    def test_predictions_are_those_of_one_thread(self):
        for seed in (0, 4, 16, 22):
            self.assert_predictions_are_those_of_one_thread(2, 3, program(), seed)

    def test_also_where_threads_share_the_sms(self):
        for sms, threads in [(12, 2), (12, 5), (132, 3)]:
            self.assert_predictions_are_those_of_one_thread(sms, threads, build(HERE / "timed_threads.cu", target(90)))

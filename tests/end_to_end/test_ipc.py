"""Memory and events that processes share, and a host that touches device memory."""

import signal
import unittest

from harness import HERE, THREAD_SANITIZED, build, line_with, target, warpglass


def run(command, scenario, *options):
    return warpglass(command, "--gpu", "h200", *options, build(HERE / "ipc.cu", target(90), "-lcuda"), scenario)


class Sharing(unittest.TestCase):
    def test_answers_are_those_of_the_card(self):
        done = run("run", "answers")
        self.assertEqual(done.stdout.splitlines(), (HERE / "ipc.h200.txt").read_text().splitlines(), done.stderr)

    @unittest.skipIf(THREAD_SANITIZED, "it does atomics of 16 bytes under a lock that each process has for itself")
    def test_atomics_of_two_processes_lose_nothing(self):
        for threads in (1, 2):
            self.assertEqual(run("run", "atomics", "--threads", threads).stdout, "5120000 5120000 160000 320000\n")

    def test_events_order_the_work_of_two_processes(self):
        for command in (["run"], ["check"], ["run", "--schedule", 1]):
            done = run(command[0], "turns", *command[1:])
            self.assertEqual((done.returncode, done.stdout), (0, "1977136\n"), done.stderr)

    def test_a_running_kernel_loses_no_store_to_an_export(self):
        done = run("run", "busy")
        self.assertEqual((done.returncode, done.stdout), (0, "0\n"), done.stderr)

    def test_a_wait_for_a_process_that_has_ended_stops_the_run(self):
        done = run("run", "recorder_dies")
        self.assertEqual(done.returncode, 125)
        self.assertIn("waits for an event that will never happen", done.stderr)


class Touching(unittest.TestCase):
    SOURCE = HERE / "touched.cu"

    def touch(self, how):
        return warpglass("run", build(self.SOURCE, "-O0", "-g"), how)

    def at(self, mark):
        line = line_with(self.SOURCE, f"// {mark}\n")
        return f", at {self.SOURCE}:{line} in main"

    @unittest.skipIf(THREAD_SANITIZED, "it takes over the handlers of signals")
    def test_the_allocation_is_named_and_the_signal_takes_its_course(self):
        crash = 128 + signal.SIGSEGV
        for how, status, verb, byte in [
            ("write", crash, "write", 24),
            ("read", crash, "read", 40),
            ("handled", 70, "write", 24),
        ]:
            with self.subTest(how):
                done = self.touch(how)
                self.assertEqual(done.returncode, status, done.stderr)
                self.assertIn(f"byte {byte} of an allocation of 1000 bytes on GPU 0", done.stderr)
                self.assertIn(f"the host {verb}s it{self.at(verb)}", done.stderr)
                self.assertIn(f"it was allocated{self.at('allocated')}", done.stderr)

    def test_other_faults_are_left_alone(self):
        for how in ("null", "sent"):
            done = self.touch(how)
            self.assertEqual(done.returncode, 128 + signal.SIGSEGV)
            self.assertNotIn("device memory", done.stderr)

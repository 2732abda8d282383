"""No command changes what a correct program prints. replay.py holds the recorded programs to the same."""

import re
import unittest

from harness import HERE, build, target, warpglass

SOURCE = HERE / "undisturbed.cu"
SCENARIOS = re.findall(r"NAMED\((\w+)\)[,}]", SOURCE.read_text())


def run(command, scenario, *options):
    program = build(SOURCE, target(90), "-lineinfo", "-g")
    return warpglass(command, "--gpu", "h100", "--timeout", 300, *options, program, scenario)


class Undisturbed(unittest.TestCase):
    def test_each_prints_the_same_under_every_command(self):
        self.assertEqual(len(SCENARIOS), 14)
        for scenario in SCENARIOS:
            plain = run("run", scenario)
            self.assertEqual(plain.returncode, 0, f"{scenario}: {plain.stderr}")
            self.assertNotEqual(plain.stdout, "")
            for command, *options in (["check", "--leak-check", "no"], ["profile"], ["trace"]):
                with self.subTest(scenario=scenario, command=command):
                    watched = run(command, scenario, *options)
                    self.assertEqual((watched.returncode, watched.stdout), (0, plain.stdout), watched.stderr)

    def test_the_threads_are_clean_in_other_orders(self):
        for seed in (1, 2):
            done = run("check", "threads", "--leak-check", "no", "--schedule", seed)
            self.assertEqual(done.returncode, 0, done.stderr)

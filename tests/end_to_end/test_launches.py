"""A refused launch says why, and launch attributes work whichever toolkit built the program."""

import re
import unittest

from harness import HERE, build, reporting, target, warpglass


def program():
    return build(HERE / "refused.cu", target(90), "-lcuda")


def run(scenario, *options, command="run"):
    return warpglass(command, "--gpu", "h100", *options, program(), scenario)


def refusals(done):
    """The kernel, rule, cause and remedy of each."""
    pattern = r"warpglass: a launch (?:of (.*) )?was refused, as (.*)\n  cause:  (.*)\n  remedy: (.*)\n"
    return re.findall(pattern, done.stderr)


class Refusals(unittest.TestCase):
    def expect(self, scenario, expected):
        done = run(scenario)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertEqual(done.stdout.split(), [str(code) for code, *_ in expected])
        found = refusals(done)
        self.assertEqual([each[:2] for each in found], [(kernel, rule) for _, kernel, rule, _ in expected])
        for (*_, cause, remedy), (*_, detail) in zip(found, expected, strict=True):
            self.assertIn(detail, f"{cause} {remedy}")

    def test_each_rule_has_its_reason(self):
        expected = [
            (1, "other()", "its grid is empty", "(0, 1, 1)"),
            (1, "other()", "its block is empty", "(32, 0, 1)"),
            (1, "other()", "its grid is too large", "(1, 65536, 1)"),
            (1, "other()", "its block is too large", "(33, 32, 1)"),
            (1, "bounded()", "its block is over its launch bounds", "at most 128"),
            (1, "sized()", "its block is not the one that it was compiled for", "(64, 1, 1)"),
            (1, "other()", "it has not opted in to that much shared memory", "MaxDynamicSharedMemorySize to 50000"),
            (1, "other()", "it needs more shared memory than the GPU has", "232448"),
            (912, "pairs()", "its grid is no whole number of clusters", "(3, 1, 1)"),
            (912, "pairs()", "its cluster is not the one that it requires", "(2, 1, 1)"),
            (912, "other()", "its cluster is too large", "NonPortableClusterSizeAllowed"),
            (720, "other()", "its cooperative grid does not fit on the GPU at once", "264: 2 on each of 132 SMs"),
            (1, "other()", "its cudaLaunchAttributePreferredSharedMemoryCarveout is invalid", "500"),
            (1, "other()", "it cannot have cudaLaunchAttributeSynchronizationPolicy", "on the stream"),
            (400, "other()", "it cannot record the event in its attributes", "does not exist"),
            (1, "other()", "one of its attributes is unknown", "999"),
            (1, "plain(int*)", "an argument is missing", "1 of 1"),
            (400, "", "it names no kernel", "__global__"),
            (906, "other()", "it is in the legacy stream during a capture", "being captured"),
            (901, "other()", "its stream's capture has failed", "an earlier call"),
            (400, "other()", "its stream does not exist", "destroyed"),
        ]
        self.expect("rules", expected)

    def test_the_driver_api_and_graphs_give_reasons_too(self):
        expected = [
            (701, "plain(int*)", "its arguments are larger than its parameters", "16 bytes, and the kernel takes 8"),
            (1, "bounded()", "its block is over its launch bounds", "129"),
        ]
        self.expect("driver", expected)

    def test_each_kernel_and_rule_is_told_of_once(self):
        found = [each[:2] for each in refusals(run("loop"))]
        self.assertEqual(found, [("other()", "its block is too large"), ("plain(int*)", "its block is too large")])


class LongNames(unittest.TestCase):
    def test_every_message_shortens_them(self):
        for command, scenario in [
            ("run", "long-refused"),
            ("run", "long-fault"),
            ("check", "long-fault"),
            ("profile", "long"),
            ("trace", "long"),
            ("explain", "long"),
        ]:
            with self.subTest(command=command, scenario=scenario):
                words = run(scenario, command=command).stderr
                self.assertIn("a_rather_long_namespace::generic<Nested<1>, ", words)
                self.assertNotIn("Nested<10>", words)

    def test_json_keeps_them_whole(self):
        _, report = reporting("profile", "--gpu", "h100", program(), "long")
        kernel = report["launches"][0]["kernel"]
        self.assertIn("a_rather_long_namespace::Nested<10>", kernel)


class NewerAttributes(unittest.TestCase):
    def test_a_launch_may_require_or_waive_portable_sizes(self):
        self.assertEqual(run("modes").stdout, "0 0 912 1 1 1 0 0 0 1 cell 7")

    def test_an_older_driver_refuses_them(self):
        done = run("modes", "--driver", "580")
        self.assertEqual(done.stdout, "1 1 1 1 1 1 1 1 1 1 cell 0")
        self.assertIn("the driver has no cudaLaunchAttributeSharedMemoryMode", done.stderr)

    def test_one_that_a_later_release_may_have_stops_by_name(self):
        done = run("future")
        self.assertEqual(done.returncode, 125)
        self.assertIn("launch attribute 25 is not modelled", done.stderr)
        self.assertEqual(run("future", "--driver", "580").stdout, "1 ")

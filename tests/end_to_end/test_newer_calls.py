"""Calls that CUDA 13.1 to 13.5 added do what their headers say. No card with such a driver has been asked."""

import tempfile
import unittest

from harness import HERE, build, target, warpglass


def run(*options):
    program = build(HERE / "newer_calls.cu", target(90), "-cudart=shared", "-lcuda")
    with tempfile.NamedTemporaryFile() as dot_file:
        return warpglass("run", "--gpu", "h100", "--devices", 2, *options, program, dot_file.name)


class NewerCalls(unittest.TestCase):
    def test_each_does_what_its_header_says(self):
        done = run()
        self.assertRegex(done.stdout, r"\A\d\d held\n\Z", done.stderr)

    def test_an_older_driver_refuses_them(self):
        done = run("--driver", "580")
        self.assertEqual(done.stdout, "cudaErrorCallRequiresNewerDriver\n")
        self.assertIn("driver 580 is too old for cudaGraphGetId", done.stderr)

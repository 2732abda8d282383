"""A machine with no toolkit builds from NVIDIA's packages, and only some of their releases fit together."""

import re
import unittest

from harness import ROOT


def pins(name):
    return set(re.findall(r"(nvidia-[a-z0-9-]+)==([\d.]+)", (ROOT / name).read_text()))


class Pins(unittest.TestCase):
    def test_a_checkout_fetches_the_headers_that_the_wheel_is_built_with(self):
        of_wheel = pins("pyproject.toml")
        names = {name for name, _ in of_wheel}
        self.assertIn("nvidia-cuda-runtime", names)
        self.assertEqual({pin for pin in pins("scripts/setup") if pin[0] in names}, of_wheel)

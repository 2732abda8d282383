"""What `compare --gpu native` records, with a mock of CUPTI on the simulated driver."""

import re

from harness import BUILD, HERE, LIBRARIES, build
from test_compare_results import Judging

IDENTICAL, DIFFERENT = (0, "identical"), (1, "different")


def mock():
    headers = re.search(r"^WARPGLASS_CUPTI_HEADERS:\w+=(.*)$", (BUILD / "CMakeCache.txt").read_text(), re.MULTILINE)[1]
    return build(HERE / "mock_cupti.cu", "-arch=sm_90", f"-I{headers}", "-lcuda", "-ldl", "-Xlinker", "-E")


class Results(Judging):
    def test_they_decide_as_on_the_simulator(self):
        for name, ways, outcome in (
            ("device", (1, 2, 3), IDENTICAL),
            ("device", (10, 11, 13), DIFFERENT),
            ("device", (20,), (125, "incomplete")),
            ("pointers", (1,), IDENTICAL),
            ("pointers", (10,), DIFFERENT),
            ("prints", (1,), IDENTICAL),
            ("prints", (10,), DIFFERENT),
            ("in_place", (1,), IDENTICAL),
            ("in_place", (10, 11, 12), DIFFERENT),
        ):
            for way in ways:
                with self.subTest(name, way=way):
                    program = [mock(), LIBRARIES / "libwarpglass-native.so", name]
                    found = self.compare("--no-why", *program, 0, "--", *program, way)
                    self.assertEqual(found, outcome, self.done.stderr)
                    self.assertEqual(self.done.stdout.count("says"), 64 if name == "prints" else 0)

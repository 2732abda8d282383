"""Dynamic parallelism under each command. tests/programs/api/dynamic_parallelism.cu holds it to a card's answers."""

import itertools
import unittest

from harness import HERE, NVDISASM, InFolder, build, line_with, reporting, target, warpglass

SOURCE = HERE / "nested_launches.cu"
MISTAKES = {
    "no-barrier": "stream-race",
    "other-block": "stream-race",
    "early-read": "stream-race",
    "siblings": "stream-race",
    "two-blocks": "stream-race",
    "loose-fill": "stream-race",
    "host-stream": "stream-race",
    "overrun": "out-of-bounds",
    "shared-argument": "out-of-bounds",
    "refused": "api-error",
    "freed-early": "use-after-free",
}


def program():
    return build(SOURCE, target(90), "-rdc=true", "-lineinfo")


def line_of(words):
    return line_with(SOURCE, words)


class NestedLaunches(InFolder):
    def report(self, command, *arguments):
        return reporting(command, program(), *arguments)

    def test_check_finds_each_mistake_and_passes_its_twin(self):
        for scenario, kind in MISTAKES.items():
            with self.subTest(scenario):
                done, report = self.report("check", scenario)
                self.assertEqual({finding["kind"] for finding in report["findings"]}, {kind}, done.stderr)
                done = warpglass("check", program(), scenario, "fixed")
                self.assertEqual(done.returncode, 0, done.stderr)

    def test_a_race_names_the_parent_and_its_descendant(self):
        (finding,) = self.report("check", "no-barrier")[1]["findings"]
        lines = {place["line"] for place in finding["locations"]}
        self.assertLessEqual({line_of("  data[threadIdx.x] = 1;"), line_of("void copy(")}, lines)

    def test_a_lone_thread_launches_more_than_can_be_pending(self):
        self.assertEqual(warpglass("run", program(), "many").stdout, "20000 0\n")

    def test_other_schedules_and_repeats_give_the_same_results(self):
        for options in (["--schedule", "1"], ["--schedule", "2"], ["--skip-repeats"]):
            for scenario in ("siblings", "again"):
                self.assertEqual(warpglass("run", *options, program(), scenario, "fixed").stdout, "1 2\n")

    def test_a_timeout_names_the_child(self):
        warpglass("run", program(), "again")  # So that the time is not spent on decoding.
        done = warpglass("run", "--timeout", "2", program(), "endless")
        self.assertEqual(done.returncode, 124)
        self.assertIn("spin", done.stderr)

    def test_profile_lists_every_grid(self):
        launches = self.report("profile", "no-barrier", "fixed")[1]["launches"]
        self.assertEqual([launch["kernel"] for launch in launches], ["no_barrier", "copy_below", "copy"])

    def test_trace_puts_descendants_before_the_next_work_of_the_stream(self):
        events = self.report("trace", "no-barrier", "fixed")[1]["traceEvents"]
        spans = {event["name"]: event for event in events if "dur" in event}
        chain = [spans[name] for name in ("no_barrier", "copy_below", "copy", "pageable copy")]
        for earlier, later in itertools.pairwise(chain):
            self.assertGreaterEqual(later["ts"], earlier["ts"] + earlier["dur"])

    def test_coverage_counts_children(self):
        warpglass("coverage", "--lcov", self.folder / "lines.info", program(), "no-barrier")
        self.assertIn(f"DA:{line_of('void copy(')},64\n", (self.folder / "lines.info").read_text())

    def test_compare_stops_by_name(self):
        done = warpglass("compare", f"{program()} again", f"{program()} again")
        self.assertEqual(done.returncode, 125)
        self.assertIn("dynamic parallelism", done.stderr)

    def test_the_closed_library_never_reaches_nvdisasm(self):
        """The library's code takes over 48 KiB, and the program's own under 32."""
        given = self.folder / "given"
        spy = self.script("nvdisasm", f'for last; do :; done\ncat "$last" >"{given}"\nexec "{NVDISASM}" "$@"')
        variables = {"WARPGLASS_NVDISASM": spy, "WARPGLASS_CACHE": str(self.folder / "cache")}
        self.assertEqual(warpglass("run", program(), "again", **variables).stdout, "1 2\n")
        self.assertLess(given.stat().st_size, 32 << 10)
        self.assertEqual(warpglass("sass", program(), "put_below", **variables).returncode, 0)
        nop = bytes.fromhex("1879000000000000 0000000000c00f00")
        self.assertGreater(given.read_bytes().count(nop) * len(nop), 48 << 10)
        self.assertNotEqual(warpglass("sass", program(), "memset_3d_device").returncode, 0)


if __name__ == "__main__":
    unittest.main()

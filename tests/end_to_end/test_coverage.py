"""`warpglass coverage` on CUDA C++. tests/python has Triton and Numba."""

import json
import re
import shutil
import subprocess
import unittest

from harness import HERE, NVCC, InFolder, build, target, warpglass

SOURCE = HERE / "covered.cu"
LINE = {
    line.partition("// :")[2]: number
    for number, line in enumerate(SOURCE.read_text().splitlines(), 1)
    if "// :" in line
}
ONE_RUN = {"bound": 128, "choice": 100, "dead": 0, "first_call": 100, "second_call": 25, "inlined": 125}
ONE_RUN |= {"library": 100, "template": 2048, "never_body": 0}


class Coverage(InFolder):
    def setUp(self):
        super().setUp()
        self.lcov = self.folder / "device.info"

    def cover(self, *arguments, status=0):
        result = warpglass("coverage", "--lcov", self.lcov, "--json", self.folder / "report.json", *arguments)
        self.assertEqual(result.returncode, status, result.stderr)
        self.report = json.loads((self.folder / "report.json").read_text())
        return result

    def counts(self):
        counts = {int(line): int(count) for line, count in re.findall(r"^DA:(\d+),(\d+)", self.lcov.read_text(), re.M)}
        return {name: counts.get(LINE[name]) for name in ONE_RUN}

    def ways(self, name):
        return sorted(re.findall(rf"^BRDA:{LINE[name]},\d+,\d+,(.*)", self.lcov.read_text(), re.M))

    def test_threads_are_counted_at_each_line_and_branch(self):
        result = self.cover(build(SOURCE, target(90), "-lineinfo"), 0)
        self.assertEqual(self.counts(), ONE_RUN)
        self.assertEqual(self.ways("bound"), ["100", "28"])
        self.assertEqual(self.ways("choice"), ["0", "100"])
        self.assertEqual(self.ways("quarter"), ["25", "75"])
        self.assertEqual(self.ways("library"), [])
        self.assertEqual(re.findall("^SF:(.*)", self.lcov.read_text(), re.M), [str(SOURCE)])
        functions = {function["name"]: function["count"] for function in self.report["files"][0]["functions"]}
        self.assertEqual(functions, {"work": 128, "clear<int>": 1024, "clear<float>": 1024, "never": 0})
        self.assertRegex(result.stderr, rf"covered.cu .* {LINE['dead']}, {LINE['never']}-\d+\n")
        self.assertRegex(result.stderr, r"Never ran:\s+never\n")

    def test_the_counts_do_not_depend_on_the_build_the_gpu_or_the_threads(self):
        for flags, options, differences in (
            ((target(75, "compute"), "-lineinfo"), ("--threads", 1), {}),
            ((target(80), "-lineinfo"), (), {}),
            ((target(75), target(120), "-lineinfo"), ("--gpu", "rtx5090"), {}),
            ((target(90), "-G"), (), {"inlined": 100}),  # Its line table does not tell inlined copies apart.
            ((target(90), "-lineinfo", "-rdc=true"), (), {"never_body": None}),  # nvlink drops that kernel.
        ):
            with self.subTest(flags):
                self.cover(*options, build(SOURCE, *flags), 0)
                self.assertEqual(self.counts(), ONE_RUN | differences)

    def test_processes_are_merged(self):
        self.cover(build(SOURCE, target(90), "-lineinfo"), 0, 7)
        twice = {name: 2 * count for name, count in ONE_RUN.items()}
        self.assertEqual(self.counts(), twice | {"dead": 100, "first_call": 100, "inlined": 150})
        self.assertEqual(self.ways("choice"), ["100", "100"])

    def test_a_program_that_launches_nothing_has_covered_nothing(self):
        result = self.cover(build(SOURCE, target(90), "-lineinfo"))
        self.assertEqual(set(self.counts().values()), {0})
        self.assertEqual(self.ways("bound"), ["-", "-"])
        self.assertIn("no kernel was launched", result.stderr)

    def test_without_lines_it_says_how_to_get_them_and_leaves_no_old_figure(self):
        self.cover(build(SOURCE, target(90), "-lineinfo"), 0)
        result = self.cover(build(SOURCE, target(90)), 0, status=125)
        self.assertIn("nvcc -lineinfo", result.stderr)
        self.assertNotIn("%", result.stderr)
        self.assertNotIn("DA:", self.lcov.read_text())
        self.assertEqual(self.report["verdict"], "error")

    def test_kernels_without_lines_are_named_beside_those_with(self):
        programs = (build(SOURCE, target(90), "-lineinfo"), build(SOURCE, target(90)))
        result = self.cover("sh", "-c", '"$0" 0 && "$1" 7', *programs)
        self.assertEqual(self.counts(), ONE_RUN)
        self.assertIn("work", self.report["uncounted_kernels"])
        self.assertIn("Ran without line information", result.stderr)

    def test_a_file_as_windows_saves_it_in_a_folder_with_any_name(self):
        content = b"\xef\xbb\xbf" + SOURCE.read_bytes().replace(b"\n", b"\r\n") + b"// </script>\r\n"
        source = self.write("nvidia/cuda/include/caf\u00e9 <b>/covered.cu", content)
        subprocess.run([NVCC, target(90), "-lineinfo", source, "-o", self.folder / "app"], check=True)
        self.cover("--html", self.folder / "page.html", self.folder / "app", 0)
        self.assertEqual(self.counts(), ONE_RUN)
        self.assertEqual(self.report["files"][0]["file"], str(source.resolve()))
        page = (self.folder / "page.html").read_text()
        self.assertEqual(page.count("</script>"), 2)
        self.assertIn("out[at + 512] = mode;", page)

    @unittest.skipUnless(shutil.which("genhtml"), "needs lcov, which scripts/setup --lint installs")
    def test_genhtml_takes_the_tracefile_and_comes_to_the_same_totals(self):
        self.cover(build(SOURCE, target(90), "-lineinfo"), 0)
        command = ["genhtml", "--branch-coverage", "--output-directory", self.folder / "pages", self.lcov]
        done = subprocess.run(command, capture_output=True, text=True)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        for kind, tally in self.report["totals"].items():
            self.assertIn(f"({tally['covered']} of {tally['total']} {kind})", done.stdout)

"""`warpglass compare`: equal or not, why not, and faster or not."""

import random
import shlex
import shutil
import subprocess
import unittest
from pathlib import Path

from harness import HERE, NVCC, PROGRAMS, ROOT, WARPGLASS, InFolder, build, full_size, reporting, target, warpglass

MANDELBROT = PROGRAMS / "classics" / "mandelbrot.cu"


def cases(*flags):
    return build(HERE / "compared.cu", "-arch=sm_90", "-lineinfo", *flags)


def mandelbrot(*flags):
    return build(MANDELBROT, target(90), "-lineinfo", *flags)


def case(words):
    return f"{shlex.quote(str(cases()))} {words}"


class Comparing(InFolder):
    def compare(self, status, *arguments):
        self.done, report = reporting("compare", *arguments)
        self.assertEqual(self.done.returncode, status, self.done.stderr)
        return report

    def cause(self, *arguments):
        return self.compare(1, *arguments)["cause"]

    def refuses(self, words, *arguments):
        report = self.compare(2, *arguments)
        self.assertIn(words, self.done.stderr)
        self.assertEqual((report["identical"], report["verdict"]), (False, "error"))


class Equality(Comparing):
    @full_size
    def test_the_mandelbrot_builds_differ_by_the_cards_counts(self):
        fused, unfused = mandelbrot("-DFUSE_ALL"), mandelbrot("-fmad=false")
        for a, b, count in (mandelbrot(), unfused, 1648), (fused, unfused, 1898):
            report = self.compare(1, "--no-why", a, b, 1024)
            self.assertFalse(report["identical"])
            self.assertEqual(
                [(each["kernel"], each["differing"]) for each in report["buffers"]], [("mandelbrot", count)]
            )

    def test_a_build_equals_itself_and_shows_its_output_once_each(self):
        report = self.compare(0, mandelbrot(), mandelbrot(), 64)
        self.assertTrue(report["identical"])
        self.assertEqual((report["buffers"][0]["elements"], report["speed"]["verdict"]), (64 * 64, "cannot tell"))
        self.assertEqual(self.done.stdout.count("steps"), 2)

    def test_one_flipped_bit_in_64_megabytes_is_found(self):
        bit = random.Random(7).randrange(8 << 26)
        (buffer,) = self.compare(1, "--no-why", case("flip -1"), case(f"flip {bit}"))["buffers"]
        self.assertEqual((buffer["elements"], buffer["differing"], buffer["first"]["index"]), (16 << 20, 1, bit // 32))
        self.assertEqual(int(buffer["first"]["a_bits"], 16) ^ int(buffer["first"]["b_bits"], 16), 1 << bit % 32)

    def test_warm_ups_of_different_lengths_are_left_out(self):
        report = self.compare(0, cases(), "warm", 3, "--", cases(), "warm", 10)
        self.assertEqual((report["a"]["left_out"], report["b"]["left_out"]), (0, 7))

    def test_further_updates_in_place_are_no_warm_up(self):
        self.assertEqual(self.cause(case("drift 3"), case("drift 5"))["kind"], "different-inputs")

    def test_parameters_may_be_laid_out_differently(self):
        report = self.compare(0, case("split 0"), case("split 1"))
        self.assertEqual([each["type"] for each in report["buffers"]], ["f32", "i32"])
        self.assertEqual(report["launches"][0]["inputs"], "equal")

    def test_kernels_of_different_names_pair_on_request(self):
        self.refuses("--pair split=renamed", "--every-launch", case("split 0"), case("split 2"))
        report = self.compare(0, "--pair", "split=renamed", case("split 0"), case("split 2"))
        self.assertEqual((report["identical"], report["launches"][0]["kernel"]), (True, "split / renamed"))

    def test_variables_and_buffers_behind_pointers_are_compared(self):
        buffers = self.compare(1, case("hidden 1"), case("hidden 2"))["buffers"]
        found = {each["name"].split()[0]: (each["type"], each["differing"], each["net"]) for each in buffers}
        self.assertEqual(found, {"variable": ("f64", 3, -1.5), "allocation": ("f32", 1, -1)})

    def test_a_tolerance_passes_without_calling_them_identical(self):
        report = self.compare(0, "--ulps", 2, case("three 0"), case("three 1"))
        self.assertEqual((report["identical"], report["verdict"]), (False, "within-tolerance"))
        self.compare(1, "--no-why", "--rtol", "1e-9", case("three 0"), case("three 1"))

    def test_a_buffer_that_another_schedule_changes_is_called_so(self):
        for name, is_dependent in ("gather", True), ("claim", True), ("total 64", False):
            report = self.compare(0, case(name), case(name))
            self.assertEqual(report["buffers"][0]["schedule_dependent"], is_dependent, name)
            self.assertEqual("schedule-dependent" in self.done.stderr, is_dependent, name)

    def test_one_build_runs_on_two_gpus(self):
        program = build(MANDELBROT, target(75, "compute"))
        report = self.compare(0, "--gpu", "t4", "--gpu-b", "h100", program, 384)
        self.assertEqual(("T4" in report["a"]["gpu"], report["speed"]["verdict"]), (True, "B faster"))

    def test_what_proves_nothing_is_an_error(self):
        self.refuses("status 3", case("fails"), case("fails"))
        self.refuses("launched no kernel", case("blend"), case("nothing"))
        self.refuses("wrote nothing", case("idle"), case("idle"))
        self.refuses("did not run to its end", case("wild"), case("wild"))
        self.refuses("is no warm-up", "--every-launch", case("tiles 3"), case("tiles 4"))
        self.refuses("none of the kernels", "--kernel", "absent", case("blend"), case("blend"))
        self.refuses("no launch of A writes", "--type", "7=f32", case("blend"), case("blend"))
        self.refuses("cannot run", self.folder / "absent", cases())

    def test_bad_usage_is_refused(self):
        both = [cases(), cases()]
        for arguments in [], [cases()], ["--rtol", "-1", *both], ["--type", "f7", *both], ["--rounds", 10, *both]:
            done = warpglass("compare", *arguments)
            self.assertEqual(done.returncode, 2, arguments)
            self.assertIn("remedy", done.stderr)


class Causes(Comparing):
    @full_size
    def test_mandelbrot_blames_the_fusion_of_the_real_part(self):
        report = self.compare(1, mandelbrot(), mandelbrot("-DFUSE_ALL"))
        buffer, cause = report["buffers"][0], report["cause"]
        sums = [int(line.split()[1]) for line in self.done.stdout.splitlines() if line.startswith("steps")]
        self.assertEqual(
            (buffer["differing"], buffer["net"], buffer["picture"]["width"]), (1694, sums[0] - sums[1], 1024)
        )
        self.assertEqual((cause["kind"], cause["fused_by"], cause["flags"]), ("fusion", "source", []))
        self.assertIn("re * re - im * im", cause["a"]["steps"][-1]["source"])
        self.assertTrue(cause["b"]["steps"][-1]["instruction"].startswith("FFMA"))
        self.assertEqual([report["hot_loops"][side]["mix"]["FFMA"] for side in "ab"], [1, 3])
        self.assertIn("outputs differ in 1,694", report["speed"]["summary"].split(":")[0])

    def test_fast_math_is_named_in_each_of_its_forms(self):
        fast = cases("--use_fast_math", "-fmad=false")
        for name, kind, flags in (
            ("blend", "fusion", ["-fmad=false"]),
            ("divide", "approximate-function", ["-prec-div=true"]),
            ("root", "approximate-function", ["-prec-sqrt=true"]),
            ("sine", "approximate-function", []),
            ("shrink", "flush-to-zero", ["-ftz=false"]),
        ):
            cause = self.cause(cases(), fast, name)
            self.assertEqual((cause["kind"], cause["flags"]), (kind, flags), name)

    def test_other_causes_are_named_or_admitted_to_be_unknown(self):
        for a, b, kind in (
            ("three 0", "three 1", "sum-order"),
            ("three 0", "three 2", "precision"),
            ("three 0", "three 3", "rounding-mode"),
            ("three 0", "three 4", "not-established"),
            ("total 1", "total 64", "launch-shape"),
            ("short 8", "short 7", "launch-shape"),
            ("input 0", "input 1", "different-inputs"),
        ):
            self.assertEqual(self.cause(case(a), case(b))["kind"], kind, b)

    def test_a_corrected_type_is_followed_through_half_precision(self):
        self.assertEqual(self.cause("--type", "halves:1=f16", case("halves 0"), case("halves 1"))["kind"], "fusion")

    def test_a_fusion_by_ptxas_is_told_apart_and_the_flag_is_tried(self):
        source = self.folder / "late.cu"
        source.write_text(
            """__global__ void late(float* out) {
              float product, x = 1.1F * threadIdx.x;
              asm("mul.f32 %0, %1, %1;" : "=f"(product) : "f"(x));
              out[threadIdx.x] = product + 0.3F;
            }
            int main() { float* out; cudaMalloc(&out, 256); late<<<1, 64>>>(out); return cudaDeviceSynchronize(); }"""
        )
        cause = self.cause("--nvcc-b=-fmad=false", source)
        self.assertEqual((cause["kind"], cause["fused_by"], cause["differing_with_flags"]), ("fusion", "ptxas", 0))

    @full_size
    @unittest.skipUnless(shutil.which("rustc"), "needs rustc")
    def test_the_worked_example(self):
        make = ["make", "-s", "-C", ROOT / "examples" / "compare", f"OUT={self.folder}", f"NVCC={NVCC}"]
        subprocess.run(make, check=True)
        cause = self.cause(self.folder / "mandelbrot", "--", self.folder / "launcher", self.folder / "rust.cubin")
        self.assertEqual((cause["kind"], cause["fused_by"]), ("fusion", "ptx"))
        self.assertTrue(cause["b"]["steps"][-1]["file"].endswith("mandelbrot.rs"))


class Reports(Comparing):
    def test_a_programs_name_stays_text_in_every_form(self):
        program = self.folder / "<script>\x1b[2J *a*"
        shutil.copy(cases(), program)
        page, markdown = self.folder / "report.html", self.folder / "report.md"
        self.compare(1, "--html", page, "--markdown", markdown, program, "three", 0, "--", program, "three", 1)
        self.assertNotIn("\x1b", self.done.stderr)
        self.assertEqual(page.read_text().count("<script>"), 1)
        self.assertIn(r"&lt;script&gt;\\x1b\[2J \*a\*", markdown.read_text())
        self.assertIn("| kernel |", markdown.read_text())


class Native(unittest.TestCase):
    @unittest.skipIf(Path("/dev/nvidiactl").exists() or Path("/dev/dxg").exists(), "this machine has a card")
    def test_without_a_card_each_command_says_so(self):
        for command in ["compare", cases()], ["profile"], ["trace"]:
            done = warpglass(command[0], "--gpu", "native", *command[1:], cases())
            self.assertEqual((done.returncode, done.stdout), (2, ""))
            self.assertIn("no real GPU", done.stderr)

    def test_the_simulator_is_not_taken_for_a_card(self):
        done = warpglass("run", WARPGLASS, "profile", "--gpu", "native", cases())
        self.assertEqual(done.returncode, 2)
        self.assertIn("is simulated", done.stderr)

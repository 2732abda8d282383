"""The stand-ins for cuBLAS and cuBLASLt: their answers against a card's, and what each command makes of them."""

import itertools
import os
import re
import subprocess
import unittest

from harness import HERE, LIBRARIES, WARPGLASS, build, library_headers, reporting, target, warpglass, widths
from questions import assert_marked_bugs_are_found

SOURCE = HERE / "cublas.cu"
LABEL = "warpglass: a stand-in ran cublasSgemm; its results and times are not the card's\n"
SUMS = r"=(\S+)/(\S+)"


def linked(source, *flags):
    return build(source, *library_headers(), "-lcublas", "-lcublasLt", "-O0", *flags)


def program():
    return linked(SOURCE, target(90), "-lineinfo", "-g")


def answers(gpu, questions):
    # Some ask the members of a batch to write the same memory, which is a race on more threads.
    command = [WARPGLASS, "run", "--threads", "1", "--gpu", gpu, linked(HERE / "cublas_refusals.cpp")]
    return subprocess.run(command, input=questions, capture_output=True, text=True, check=True).stdout.splitlines()


class Cublas(unittest.TestCase):
    def report(self, command, *arguments):
        return reporting(command, "--gpu", "h100", *arguments)

    def test_statuses_and_results_are_those_of_the_card(self):
        done = warpglass("run", "--gpu", "h100", linked(HERE / "cublas_answers.cpp"))
        recorded = (HERE / "cublas_answers.txt").read_text().splitlines()
        self.assertEqual((done.returncode, len(done.stdout.splitlines())), (0, len(recorded)), done.stderr)
        for ours, theirs in zip(done.stdout.splitlines(), recorded):
            with self.subTest(theirs):
                self.assertEqual(re.sub(SUMS, "", ours), re.sub(SUMS, "", theirs))
                for (total, _), (expected, size) in zip(re.findall(SUMS, ours), re.findall(SUMS, theirs)):
                    self.assertAlmostEqual(float(total), float(expected), delta=1e-3 * float(size))

    def test_products_have_the_bits_of_the_card_but_for_those_marked(self):
        recorded = (HERE / "cublas_roundings.txt").read_text()
        command = [WARPGLASS, "run", "--gpu", "h200", linked(HERE / "cublas_roundings.cpp")]
        done = subprocess.run(command, input=recorded, capture_output=True, text=True, check=True)
        pairs = zip(done.stdout.splitlines(), recorded.splitlines(), strict=True)
        self.assertEqual([theirs for ours, theirs in pairs if (ours != theirs.split(" #")[0]) != ("#" in theirs)], [])

    def test_products_have_the_bits_of_each_generations_tensor_cores_at_every_vector_width(self):
        built = linked(HERE / "cublas_tensor_kernel.cu", *map(target, (75, 80, 89, 90, 120)))
        wide = ["f16", "f16-sums", "bf16", "tf32"]
        forms = {"t4": ["f16"], "a100": wide, "l4": [*wide, "fp8"], "h100": wide, "rtx5090": [*wide, "fp8"]}
        for (gpu, names), width in itertools.product(forms.items(), widths(self)):
            with self.subTest(gpu, width=width):
                done = warpglass("run", "--gpu", gpu, built, *names, WARPGLASS_SIMD=width)
                self.assertEqual(done.stdout.splitlines(), [f"{name} 0" for name in names], done.stderr)

    def test_the_environment_can_turn_tf32_off(self):
        command = [WARPGLASS, "run", linked(HERE / "cublas_roundings.cpp")]
        for override, alike in (({}, False), ({"NVIDIA_TF32_OVERRIDE": "0"}, True)):
            questions = "Ex f32 f32 32f TN 8 8 8\nEx f32 f32 tf32 TN 8 8 8\n"
            done = subprocess.run(command, input=questions, capture_output=True, text=True, env=os.environ | override)
            exact, lowered = re.findall(r": (\w{8})$", done.stdout, re.MULTILINE)
            self.assertEqual(exact == lowered, alike)

    def test_it_refuses_what_the_card_refuses(self):
        recorded = (HERE / "cublas_refusals.txt").read_text()
        pairs = zip(answers("h200", recorded), recorded.splitlines(), strict=True)
        self.assertEqual([f"{theirs}, and here {ours}" for ours, theirs in pairs if ours != theirs], [])

    def test_a_batch_has_one_amax_as_on_an_h200(self):
        done = warpglass("run", "--gpu", "h200", linked(HERE / "cublas_batch_amax.cpp"))
        self.assertEqual(done.stdout, "128\n" * 3, done.stderr)

    def test_each_gpu_has_the_forms_of_fp8_that_the_manual_gives_it(self):
        forms = ["ops=TN", "ops=NN", "scaled=ab modes=33", "scaled=ab modes=44", "scaled=ab modes=45"]
        for gpu, taken in {"a100": 0, "l4": 1, "b200": 2, "rtx5090": 1}.items():
            with self.subTest(gpu):
                lines = answers(gpu, "".join(f"Lt a=e4m3 c=bf16 {form}\n" for form in forms))
                self.assertEqual([line.split(": ")[1] for line in lines], ["0 0"] * taken + ["15 15"] * (5 - taken))

    def test_blackwell_scales_fp8_and_fp4_by_short_blocks(self):
        for gpu, form, depth, printed in [
            ("b200", "mxfp8", 288, "0 wrong"),
            ("rtx5090", "nvfp4", 288, "0 wrong"),
            ("b200", "nvfp4", 48, "status 15"),
            ("h100", "nvfp4", 64, "status 15"),
        ]:
            done = warpglass("run", "--gpu", gpu, linked(HERE / "cublas_microscales.cpp"), form, depth)
            self.assertEqual(done.stdout, printed + "\n", (gpu, form, done.stderr))

    def test_run_says_once_that_a_stand_in_was_used(self):
        done, report = self.report("run", "sh", "-c", f"{program()} product && {program()} product")
        self.assertEqual((done.returncode, done.stdout, done.stderr), (0, "96\n96\n", LABEL))
        self.assertEqual([message["kind"] for message in report["messages"]], ["stand-in"])

    def test_a_graph_reads_scalars_and_pointers_when_it_is_replayed(self):
        done = warpglass("check", program(), "graph")
        self.assertEqual((done.returncode, done.stdout), (0, "96\n288\n"), done.stderr)

    def test_results_do_not_depend_on_the_threads(self):
        one, several = (warpglass("run", "--threads", count, program(), "large").stdout for count in (1, 4))
        self.assertGreater(float.fromhex(one), 0)
        self.assertEqual(one, several)

    def test_check_finds_each_bug_at_its_line_and_its_correction_is_clean(self):
        assert_marked_bugs_are_found(self, program(), SOURCE, 7)

    def test_a_wild_pointer_size_or_pivot_faults_as_a_kernel_would(self):
        for scenario in ("host", "huge", "huge_triangle", "pivots"):
            with self.subTest(scenario):
                done = warpglass("run", program(), scenario)
                self.assertEqual(done.stdout, "0\n" * (scenario == "host") + "error 700\n", done.stderr)
                self.assertIn("illegal address in the stand-in for cublasS", done.stderr)

    def test_a_refusal_is_explained(self):
        done = warpglass("run", program(), "refused")
        self.assertEqual(done.stdout, "7\n7\n")
        self.assertIn("the leading dimension of A is 23, and must be at least 24", done.stderr)
        self.assertIn("alpha is in device memory", done.stderr)
        self.assertNotIn("a stand-in ran", done.stderr)

    def test_a_call_with_no_stand_in_stops_the_run(self):
        done = warpglass("run", program(), "unknown")
        self.assertEqual((done.returncode, done.stdout), (125, ""))
        self.assertIn("the cuBLAS call cublasSrotmg_v2 is not modelled", done.stderr)

    def test_trace_shows_the_call_and_a_labelled_span_on_its_stream(self):
        done, report = self.report("trace", program(), "product")
        self.assertRegex(done.stderr, r"stand-ins \(not the card's time\) +1 ")
        events = [event for event in report["traceEvents"] if event["name"].startswith("cublasSgemm")]
        self.assertEqual(
            {(event["cat"], event["name"]) for event in events},
            {("call", "cublasSgemm_v2"), ("stand-in", "cublasSgemm (stand-in)")},
        )
        span = next(event for event in events if event["cat"] == "stand-in")
        self.assertEqual(span["args"]["stream"], "stream 1")
        self.assertIn("not the card's", span["args"]["time"])

    def test_profile_keeps_stand_ins_apart_from_kernels(self):
        done, report = self.report("profile", program(), "product")
        self.assertRegex(done.stderr, r"stand-in \(not the card's time\).*\n.*cublasSgemm +1 ")
        self.assertEqual([kernel["kernel"] for kernel in report["kernels"]], ["fill"])
        self.assertEqual([(each["routine"], each["calls"]) for each in report["stand_ins"]], [("cublasSgemm", 1)])

    def test_explain_and_compare_carry_the_label(self):
        done, report = self.report("explain", program(), "product")
        self.assertIn(LABEL, done.stderr)
        self.assertEqual((report["launch"]["kernel"], report["messages"][0]["kind"]), ("fill", "stand-in"))
        done, report = self.report("compare", program(), program(), "graph")
        self.assertTrue(report["identical"], done.stderr)
        self.assertIn(
            "In B, a stand-in ran cublasSgemmBatched. Its results are not the card's", " ".join(report["caveats"])
        )

    def test_each_release_has_its_soname_and_symbol_version_and_hides_the_host_blas(self):
        def symbols(name):
            return subprocess.check_output(["nm", "-D", "--defined-only", LIBRARIES / name], text=True)

        for release in (12, 13):
            self.assertIn(f"cublasCreate_v2@@libcublas.so.{release}\n", symbols(f"libcublas.so.{release}"))
            self.assertIn(f"cublasLtMatmul@@libcublasLt.so.{release}\n", symbols(f"libcublasLt.so.{release}"))
        self.assertNotRegex(symbols("libwarpglass-core.so"), r"bli_|gemm")
        for name, version in (("/nowhere/libcublasLt-1a.so.12", "120804\n"), ("libcublasLt.so", "130100\n")):
            ask = f"import ctypes; print(ctypes.CDLL('{name}').cublasLtGetVersion())"
            self.assertEqual(warpglass("run", "python3", "-c", ask).stdout, version)

    def test_cublas_leads_to_the_routines_of_cublaslt(self):
        ask = "import ctypes; print(ctypes.CDLL('libcublas.so').cublasLtGetVersion())"
        self.assertEqual(warpglass("run", "python3", "-c", ask).stdout, "130100\n")

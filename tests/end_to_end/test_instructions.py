"""Instructions that the H100's records alone do not cover: other architectures' forms, faults, and the census."""

import shlex
import subprocess
import unittest

from harness import BUILD, HERE, NVDISASM, PROGRAMS, ROOT, InFolder, build, scenarios, target, warpglass


def rare_forms(architecture):
    return build(HERE / "rare_forms.cu", target(architecture))


class Blackwell(unittest.TestCase):
    def output_of(self, scenario):
        """Also holds the scenario to a clean check, and to the same output when it is profiled."""
        program = build(HERE / "blackwell_forms.cu", target("100a"))
        done = warpglass("run", "--gpu", "b200", program, scenario)
        self.assertEqual(done.returncode, 0, done.stderr)
        for command in ["check", "profile"]:
            watched = warpglass(command, "--gpu", "b200", program, scenario)
            self.assertEqual((watched.returncode, watched.stdout), (0, done.stdout), watched.stderr)
        return [line.strip() for line in done.stdout.splitlines()]

    def test_stochastic_rounding_has_no_bias(self):
        *means, edges = self.output_of("stochastic")
        self.assertEqual(means, [f"{name}: 0 wrong" for name in ["f16", "bf16", "e4m3", "e5m2", "e2m3", "e2m1"]])
        exact, overflowing, special = "3c004000 " * 3, "7bfffc00 7c00fc00 7bff0000 ", "7fff7c00 7fff7c00 7fff7bff"
        self.assertEqual(edges, exact + overflowing + special)

    def test_matrices_of_bytes_are_transposed_and_unpacked(self):
        def word(elements):
            return int.from_bytes(bytes(elements), "little")

        def element(row, column, bits):
            packed = bytes((at + at // 256) % 256 for at in range(16 * row, 16 * row + 16))
            return int.from_bytes(packed, "little") >> column * bits & (1 << bits) - 1

        def transposed(lane, first_row, bits):
            rows = [first_row + lane % 4 * 4 + i for i in range(4)]
            return [word(element(row, lane // 4 + right, bits) for row in rows) for right in (0, 8)]

        def straight(lane, bits):
            columns = [lane % 4 * 4 + i for i in range(4)]
            return [word(element(lane // 4 + lower, column, bits) for column in columns) for lower in (0, 8)]

        lanes = [transposed(lane, 0, 8) + transposed(lane, 16, 8) for lane in (0, 7)]
        lanes += [straight(lane, 4) + transposed(lane, 0, 6) for lane in (0, 7)]
        self.assertEqual(lanes[0][0], 0x30201000)
        expected = [" ".join(f"{each:08x}" for each in words) for words in lanes]
        self.assertEqual(self.output_of("byte_matrices"), ["undone", *expected])

    def test_a_bulk_store_zeroes_only_its_range(self):
        self.assertEqual(self.output_of("bulk_zero"), [f"{4 * 7:08x}"])

    def test_a_bulk_store_can_race(self):
        program = build(HERE / "blackwell_forms.cu", target("100a"))
        done = warpglass("check", "--gpu", "b200", program, "bulk_zero_unsynchronised")
        self.assertEqual(done.returncode, 1)
        self.assertIn("shared-race", done.stderr)

    def test_an_asynchronous_release_hands_data_over_and_counts_each_thread(self):
        self.assertEqual(self.output_of("release"), [f"{42:08x} {1:08x} {42:08x} {80:08x}"])

    def test_a_wide_store_leaves_the_words_that_it_skips(self):
        self.assertEqual(self.output_of("chosen_words"), [" ".join(f"{n:08x}" for n in [1, 9, 3, 4, 5, 6, 9, 8])])

    def test_lanes_that_copy_to_one_place_race_only_if_their_sources_differ(self):
        self.assertEqual(self.output_of("one_source"), [f"{6:08x} {7:08x}"])
        done = warpglass("check", "--gpu", "b200", build(HERE / "blackwell_forms.cu", target("100a")), "two_sources")
        self.assertEqual(done.returncode, 1)
        self.assertIn("shared-race", done.stderr)

    def test_a_reduction_of_one_nan_is_the_canonical_nan(self):
        self.assertEqual(self.output_of("lone_nan"), ["7fffffff"])


class OtherArchitectures(InFolder):
    def test_texture_and_surface_operands_lie_elsewhere_but_give_the_h100s_results(self):
        for gpu, architecture in [("t4", 75), ("rtx5090", 120)]:
            for name in ["texture_forms", "surface_forms"]:
                with self.subTest(gpu=gpu, program=name):
                    program = build(PROGRAMS / "features" / f"{name}.cu", target(architecture))
                    done = warpglass("run", "--gpu", gpu, program)
                    self.assertEqual(done.stdout, (PROGRAMS / "features/h100" / f"{name}.txt").read_text(), done.stderr)

    def test_sm_87_sets_up_its_convergence_barriers(self):
        profile = self.write("orin.toml", 'base = "a100"\ncompute_capability = "8.7"\n')
        program = build(PROGRAMS / "exact/divergence.cu", target(87), "-fmad=false")
        done = warpglass("run", "--gpu", profile, program)
        self.assertEqual(done.stdout, (PROGRAMS / "exact/h100/divergence.nofmad.txt").read_text(), done.stderr)
        for command in ["check", "profile"]:
            watched = warpglass(command, "--gpu", profile, rare_forms(87), "largest_of_three")
            self.assertEqual((watched.returncode, watched.stdout), (0, "2 0\n"), watched.stderr)


class Hopper(unittest.TestCase):
    def test_the_largest_of_three_halves_under_every_command(self):
        for command in ["run", "check", "profile"]:
            done = warpglass(command, "--gpu", "h100", rare_forms(90), "largest_of_three")
            self.assertEqual((done.returncode, done.stdout), (0, "2 0\n"), done.stderr)

    def test_a_reducing_load_from_ordinary_memory_faults_as_on_the_card(self):
        done = warpglass("run", "--gpu", "h100", rare_forms(90), "reducing_load")
        self.assertEqual(done.stdout, "cudaErrorIllegalAddress\n")
        self.assertIn("belongs to no multicast object", done.stderr)


class OlderDisassembler(InFolder):
    def test_an_instruction_that_it_leaves_out_stops_only_the_kernel_that_holds_it(self):
        tool = self.script("nvdisasm", f'{shlex.quote(NVDISASM)} "$@" | grep -v VHMNMX')
        stopped, spared = (
            warpglass(
                "run", "--gpu", "h100", rare_forms(90), name, WARPGLASS_NVDISASM=tool, WARPGLASS_CACHE=self.folder
            )
            for name in ["largest_of_three", "reducing_load"]
        )
        self.assertEqual((stopped.returncode, stopped.stdout), (125, ""))
        for part in ["largest_of_three", "upgrade the package nvidia-cuda-nvdisasm"]:
            self.assertIn(part, stopped.stderr)
        self.assertEqual(spared.stdout, "cudaErrorIllegalAddress\n")


class Census(InFolder):
    def census(self, *arguments):
        return subprocess.run([BUILD / "tools/census", *arguments], capture_output=True, text=True)

    def test_it_counts_the_functions_of_a_program(self):
        done = self.census("--sm", "90", rare_forms(90), rare_forms(87))
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        self.assertRegex(done.stdout, r"\Asm_90: 2 of 2 functions decode whole")

    def test_it_names_what_is_refused(self):
        done = self.census(scenarios())
        self.assertEqual(done.returncode, 1)
        for part in ["SR_PM0", "in read_counter("]:
            self.assertIn(part, done.stdout)

    def test_it_refuses_closed_libraries_and_files_with_nothing_to_decode(self):
        closed = self.folder / "libcufft.so.12"
        closed.symlink_to(rare_forms(90))
        for arguments, words in [
            ([closed], "licence"),
            (["--sm", "75", rare_forms(90)], "no such cubin"),
            ([ROOT / "README.md"], "no cubin, program or library"),
        ]:
            done = self.census(*arguments)
            self.assertEqual((done.returncode, done.stdout), (2, ""))
            self.assertIn(words, done.stderr)

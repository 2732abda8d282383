"""Blackwell's copies and register products, against plain loops on the host. No card has recorded these."""

import unittest

from harness import HERE, build, target, warpglass


class Forms(unittest.TestCase):
    def assert_right(self, gpu, program, scenario, cases):
        """Each case prints its count of wrong results: when run, with late copies, under a silent check, and timed."""
        for command in [["run"], ["run", "--schedule", "1"], ["check"], ["profile"]]:
            done = warpglass(*command, "--gpu", gpu, program, scenario)
            counts = [line.rpartition(": ")[2] for line in done.stdout.splitlines()]
            self.assertEqual((done.returncode, counts), (0, ["0"] * cases), (command, done.stdout, done.stderr))


def copies(architecture):
    return build(HERE / "blackwell_tma.cu", target(architecture), "-lcuda")


class Copies(Forms):
    def test_a_pair_of_blocks_completes_on_one_mbarrier(self):
        self.assert_right("b200", copies("100a"), "pairs", 2)

    def test_copies_reach_other_blocks(self):
        self.assert_right("b200", copies("100a"), "clusters", 4)

    def test_sm_120_reaches_other_blocks_through_the_driver(self):
        self.assert_right("rtx5090", copies("120f"), "clusters", 4)

    def test_chosen_rows_bytes_and_pixels(self):
        self.assert_right("b200", copies("100a"), "rows", 4)

    def test_swizzle_atoms(self):
        self.assert_right("b200", copies("100a"), "atoms", 5)

    def test_packed_types(self):
        self.assert_right("b200", copies("100a"), "packed", 5)

    def test_the_encoder_holds_packed_types_and_atoms_to_their_rules(self):
        for gpu, accepted in [("b200", 2), ("h100", 0)]:
            done = warpglass("run", "--gpu", gpu, copies("100a"), "encodings")
            self.assertEqual(done.stdout.split(), ["0"] * accepted + ["1"] * (10 - accepted))

    def test_a_copy_that_its_map_does_not_suit_faults(self):
        for scenario, words in [
            ("gather_of_a_tall_box", "a box of one row"),
            ("padded_off_its_boundary", "a multiple of 128"),
            ("store_of_padded_fp4", "can only be loaded"),
        ]:
            done = warpglass("run", "--gpu", "b200", copies("100a"), scenario)
            self.assertEqual(done.stdout, ": error 715\n")
            self.assertIn(words, done.stderr)


def products():
    return build(HERE / "blackwell_mma.cu", target("120a"))


class Products(Forms):
    def test_every_kind_finds_its_elements_and_scales(self):
        self.assert_right("rtx5090", products(), "layouts", 8)

    def test_sums_are_cut_below_the_largest_scaled_exponent(self):
        printed = warpglass("run", "--gpu", "rtx5090", products(), "edges").stdout.split()
        fp4 = ["0x1p-35", "0x0p+0", "0x1.fffffep+1", "inf", "nan", "0x1p-125"]
        self.assertEqual(printed, [*fp4, "0x1p-24", "0x0p+0", "nan"])

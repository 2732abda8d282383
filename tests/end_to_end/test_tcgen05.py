"""Tensor memory: its arithmetic, its faults, and what `check` and `run --schedule` make of a broken pipeline."""

import math
import random
import re
import struct
import unittest
from fractions import Fraction

from harness import HERE, build, target, warpglass
from tcgen05_dots import Dot, results_of

# The bits of exponent and of fraction.
FORMATS = {
    "f32": (8, 23), "f16": (5, 10), "bf16": (8, 7), "tf32": (8, 10), "e4m3": (4, 3), "e5m2": (5, 2), "e2m3": (2, 3),
    "e3m2": (3, 2), "e2m1": (2, 1),
}  # fmt: skip
NARROW = ["e4m3", "e5m2", "e2m3", "e3m2", "e2m1"]
TWO = Fraction(2)


def number(kind, bits):
    """A finite number's value, and the power of two of its exponent."""
    if kind == "ue8m0":
        return TWO ** (bits - 127), TWO ** (bits - 127)
    exponent_bits, fraction_bits = FORMATS["e4m3" if kind == "ue4m3" else kind]
    rest, fraction = divmod(bits >> 13 if kind == "tf32" else bits, 1 << fraction_bits)
    sign, exponent = divmod(rest, 1 << exponent_bits)
    power = TWO ** (max(exponent, 1) + 1 - (1 << exponent_bits - 1))
    value = (-1) ** sign * power * ((exponent != 0) + Fraction(fraction, 1 << fraction_bits))
    return value, power if value else 0


def draw(generator, kind):
    exponent_bits, fraction_bits = FORMATS[kind]
    bias = (1 << exponent_bits - 1) - 1
    reach = generator.choice([3, 3, 3, 56])
    exponent = generator.randint(max(bias - reach, 0), min(bias + reach, 2 * bias))
    bits = (generator.getrandbits(1) << exponent_bits | exponent) << fraction_bits | generator.getrandbits(
        fraction_bits
    )
    return bits << 13 | generator.getrandbits(13) if kind == "tf32" else bits


def cut(value, quantum):
    return math.trunc(value / quantum) * quantum


def toward_zero(value):
    quantum = TWO ** max(math.frexp(value)[1] - 24, -149)
    return struct.unpack("I", struct.pack("f", cut(value, quantum)))[0]


def terms_of(dot):
    """Each term's value, power, and the power of its scales."""
    for i, (a, k) in enumerate(zip(dot.a, dot.depths(), strict=False)):
        block = i * len(dot.a_scales) // len(dot.a)
        scales = [number(dot.scale_type, each[block]) for each in (dot.a_scales, dot.b_scales) if each]
        values, powers = zip(number(dot.a_type, a), number(dot.b_type, dot.b[k]), *scales, strict=True)
        yield math.prod(values), math.prod(powers), math.prod(powers[2:])


def packed_sum(dot, terms, c, c_power):
    largest = max(power for _, power, _ in terms)
    if c_power >= largest:
        quantum, size = c_power / 2**35, 32 if dot.metadata and dot.scale_type == "ue4m3" else 16
    else:
        quantum = max(largest / 2**39, max(scale for _, power, scale in terms if power) / 2**35)
        size = 4 if dot.scale_type == "ue4m3" else 16
    groups = [sum(value for value, _, _ in terms[first : first + size]) for first in range(0, len(terms), size)]
    return sum(cut(group, quantum) for group in [c, *groups])


def expected(dot):
    if dot.form == "i8":
        a, b = (
            [x - 256 * (x > 127 and kind == "s8") for x in xs]
            for xs, kind in ((dot.a, dot.a_type), (dot.b, dot.b_type))
        )
        total = (dot.c ^ 1 << 31) - (1 << 31) + sum(x * b[k] for x, k in zip(a, dot.depths(), strict=False))
        return (max(-(1 << 31), min(total, (1 << 31) - 1)) if dot.saturates else total) % (1 << 32)
    terms, (c, c_power) = list(terms_of(dot)), number("f32", dot.c)
    if dot.is_packed:
        return toward_zero(packed_sum(dot, terms, c, c_power))
    quantum = max(c_power, *(power for _, power, _ in terms)) / 2**25
    return toward_zero(cut(c, quantum) + sum(cut(value, quantum) for value, _, _ in terms))


def random_dot(generator, form, is_sparse):
    types = {"f16": ["f16", "bf16"], "tf32": ["tf32"], "i8": ["u8", "s8"], "f8f6f4": NARROW, "mxf8f6f4": NARROW}
    a_type, b_type = generator.choices(types.get(form, ["e2m1"]), k=2)
    b_type = a_type if form == "f16" else b_type
    terms = {"tf32": 8, "f16": 16, "block32": 64, "block16": 64}.get(form, 32)
    a, b = (
        [generator.getrandbits(8) if form == "i8" else draw(generator, kind) for _ in range(count)]
        for kind, count in ((a_type, terms), (b_type, terms << is_sparse))
    )
    dot = Dot(form, a_type, b_type, a, b, generator.choice([0, draw(generator, "f32")]))
    if form == "i8":
        dot.d_type, dot.saturates, dot.c = "s32", generator.random() < 0.5, (1 << 31) + generator.randint(-9999, 9999)
    if scales := {"mxf8f6f4": 1, "block32": 2, "block16": 4}.get(form):
        dot.scale_type = generator.choice(["ue8m0", "ue4m3"]) if form == "block16" else "ue8m0"
        middle, reach = (
            (127, generator.choice([2, 35])) if dot.scale_type == "ue8m0" else (63, generator.choice([9, 62]))
        )
        dot.a_scales, dot.b_scales = ([middle + generator.randint(-reach, reach) for _ in range(scales)] for _ in "ab")
    if is_sparse:
        choices = [0x4, 0xE] if form == "tf32" else [0x4, 0x8, 0x9, 0xC, 0xD, 0xE]
        dot.metadata = sum(generator.choice(choices) << 4 * i for i in range(16))
    return dot


def on_b200(command, scenario, *options):
    return warpglass(
        command, "--gpu", "b200", *options, build(HERE / "tcgen05.cu", target("100a"), "-lineinfo"), scenario
    )


class Tcgen05Test(unittest.TestCase):
    def test_every_kind_of_product_has_the_bits_of_its_definition(self):
        generator = random.Random(5)
        forms = ["f16", "tf32", "f8f6f4", "i8", "mxf8f6f4", "block32", "block16"]
        dots = [random_dot(generator, form, is_sparse) for form in forms for is_sparse in (0, 1) for _ in range(60)]
        for dot, result in zip(dots, results_of(dots), strict=True):
            self.assertEqual(hex(result), hex(expected(dot)), dot)

    def test_right_programs_give_right_results_however_late_their_work_ends(self):
        for scenario in ["none", "pair", "take_over"]:
            for command, *options in [["run"], ["run", "--schedule", "3"], ["check"]]:
                done = on_b200(command, scenario, *options)
                self.assertEqual((done.returncode, done.stdout), (0, "0 wrong\n"), (scenario, options, done.stderr))
                self.assertIn("whose model rests on documents", done.stderr)

    def test_stationary_products_shifts_unpacking_copies_and_reducing_loads_follow_the_manual(self):
        program = build(HERE / "tcgen05_forms.cu", target("103a"))
        expected = "ws: 0 wrong\n" * 4 + "shift: 0 wrong\nunpack: 0 wrong\nreduce: 0 wrong\n"
        for command in (["run"], ["run", "--schedule", "3"], ["check"]):
            done = warpglass(*command, "--gpu", "b300", program)
            self.assertEqual((done.returncode, done.stdout), (0, expected), done.stderr)
        self.assertIn("shifts B by 17 columns", warpglass("run", "--gpu", "b300", program, "far").stderr)

    def test_clusters_take_over_work_between_events_too(self):
        self.assertEqual(on_b200("check", "take_over_timed").stdout, "0 wrong\n")

    def test_timed_clusters_take_over_equal_shares(self):
        done = on_b200("profile", "take_over_evenly")
        self.assertEqual((done.returncode, done.stdout), (0, "0 wrong\n"), done.stderr)

    def test_a_test_of_an_mbarrier_holds_up_only_what_uses_its_answer(self):
        def microseconds(scenario):
            return float(re.search(r"([\d.]+) us in all", on_b200("profile", scenario).stderr)[1])

        self.assertLess(microseconds("early_test"), 1.1 * microseconds("late_test"))

    def test_a_missing_wait_changes_the_result_under_a_schedule(self):
        for scenario in ["no_wait_for_result", "no_wait_for_operands"]:
            self.assertRegex(on_b200("run", scenario, "--schedule", "3").stdout, r"\A[1-9]\d* wrong")

    def test_check_finds_each_flaw(self):
        for scenario, words in [
            ("no_wait_for_result", "of tensor memory and a tcgen05.ld reads it"),
            ("no_wait_for_operands", "a tcgen05.mma or cp reads byte"),
            ("no_proxy_fence", "no proxy fence"),
            ("no_store_wait", "put tcgen05.wait::st"),
            ("no_first_sums", "tensor memory, which nothing has written"),
            ("early_dealloc", "a tcgen05.dealloc frees it"),
            ("wrong_column", "columns 24 to 39 of tensor memory, which are not all allocated"),
            ("no_dealloc", "holds columns 0 to 31 of tensor memory"),
        ]:
            done = on_b200("check", scenario)
            self.assertNotEqual(done.returncode, 0, scenario)
            self.assertIn(words, " ".join(done.stderr.split()), scenario)

    def test_warps_with_roles_may_meet_at_barriers_of_their_own(self):
        done = on_b200("check", "roles")
        self.assertEqual(done.returncode, 0, done.stderr)

    def test_a_product_takes_a_cycle_for_two_columns(self):
        report = " ".join(on_b200("profile", "roles").stderr.split())
        microseconds = float(re.search(r"([\d.]+) us in all", report)[1])
        at_full_rate = 100 * 16 * 256 / 2 / 1965
        self.assertTrue(at_full_rate < microseconds < 1.4 * at_full_rate, report)
        self.assertIn("lowers its clock", report)

    def test_misuse_faults_in_the_terms_of_ptx(self):
        illegal = "cudaErrorIllegalInstruction"
        for scenario, error, words in [
            ("no_dealloc", "cudaErrorTensorMemoryLeak", "exits while it holds columns 0 to 31"),
            ("wrong_dealloc", illegal, "tcgen05.dealloc frees columns that are not allocated"),
            ("late_alloc", illegal, "comes after tcgen05.relinquish_alloc_permit"),
            ("too_much_alloc", "", "waits for 512 of the 512 columns"),
            (
                "wrong_column",
                illegal,
                "writes columns 24 to 39 of tensor memory, but the block has allocated columns 0 to 31",
            ),
            ("wrong_shape", illegal, "has M = 96"),
            ("wrong_swizzle", illegal, "has the swizzle mode 3"),
            ("wrong_stride", "cudaErrorIllegalAddress", "the matrix descriptor of B"),
        ]:
            done = on_b200("run", scenario)
            self.assertIn(error, done.stdout, scenario)
            self.assertIn(words, " ".join(done.stderr.split()), scenario)


if __name__ == "__main__":
    unittest.main()

"""Runs dot products on the simulated B200's tcgen05.mma, from the bits of their elements."""

import subprocess
from dataclasses import dataclass

from harness import HERE, WARPGLASS, build, target

CODES = {"f16": 0, "bf16": 1, "tf32": 2, "e4m3": 0, "e5m2": 1, "e2m3": 3, "e3m2": 4, "e2m1": 5, "u8": 0, "s8": 1}
BITS = {"f16": 16, "bf16": 16, "tf32": 32, "e2m3": 6, "e3m2": 6, "e2m1": 4}
FORMS = ["f16", "tf32", "f8f6f4", "i8", "mxf8f6f4", "block32", "block16"]


@dataclass
class Dot:
    form: str
    a_type: str
    b_type: str
    a: list  # Of a sparse A, the elements that are present.
    b: list
    c: int = 0
    d_type: str = "f32"
    saturates: bool = False
    scale_type: str = "ue8m0"
    a_scales: tuple = ()
    b_scales: tuple = ()
    metadata: int | None = None

    @property
    def is_packed(self):
        return self.form.startswith("block")

    def depths(self):
        """Where in B each element of A has its partner."""
        if self.metadata is None:
            return range(len(self.a))
        units = [i // 2 * 4 + (self.metadata >> 2 * i & 3) for i in range(32)]
        if self.form == "tf32":
            return [unit // 2 for unit in units[::2]]
        return [2 * unit + half for unit in units for half in (0, 1)] if self.is_packed else units

    def descriptor(self):
        a, b = (1, 1) if self.is_packed else (CODES[self.a_type], CODES[self.b_type])
        common = (self.metadata is not None) << 2 | a << 7 | b << 10 | 8 >> 3 << 17 | 128 >> 4 << 24
        if self.a_scales:
            return common | (self.scale_type == "ue8m0") << 23
        return common | self.saturates << 3 | ["f16", "f32", "s32"].index(self.d_type) << 4

    def words_of(self, elements, kind, count):
        bits = BITS.get(kind, 8)
        per_line = 32 if self.is_packed else 128 // max(bits, 8)
        whole = sum(element << i // per_line * 128 + i % per_line * bits for i, element in enumerate(elements))
        return [whole >> 32 * i & 0xFFFFFFFF for i in range(count)]

    def words(self):
        scales = [int.from_bytes(bytes(each), "little") for each in (self.a_scales, self.b_scales)]
        high, low = divmod(self.metadata or 0, 1 << 32)
        operands = self.words_of(self.a, self.a_type, 8) + self.words_of(self.b, self.b_type, 16)
        return [FORMS.index(self.form), self.descriptor(), self.c, *scales, low, high, *operands]


def results_of(dots):
    program = build(HERE / "tcgen05_dots.cu", target("100a"))
    lines = "\n".join(" ".join(map(str, dot.words())) for dot in dots)
    command = [WARPGLASS, "run", "--gpu", "b200", program]
    return list(
        map(int, subprocess.run(command, input=lines, capture_output=True, text=True, check=True).stdout.split())
    )

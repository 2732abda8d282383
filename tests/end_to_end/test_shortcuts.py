"""The interpreter's shortcuts and vector forms give the bits of its plain paths, at every vector width."""

import random
import unittest

from harness import BUILD, HERE, build, target, warpglass, widths

PASSED = "indices\nshared\nhalves\nfunctions\ntiles\natomics\n"
OPERATIONS = """
    {a} + {b} ; {a} - {b} ; {a} * {u} + {b} ; {a} * {n} + {b} ; {a} + {b} - {c} ; ~{a} ; ({a} << {n}) + {b}
    {a} >> {n} ; int({a}) >> {n} ; {a} << ({u} & 31) ; ({a} << {n}) | ({b} >> 1 >> (31 - {n})) ; {a} / ({u} | 1)
    {a} & {m} ; {a} | {m} ; {a} ^ {m} ; ({a} & {m}) | {u} ; {a} & {u} ; ({a} & {m}) != 0 ? {b} : {c}
    {a} < {b} ? {b} : {c} ; int({a}) >= int({u}) ? {b} : {c} ; {a} == {u} ? {b} : {c} ; {a} + ({b} >> {n})
    (wide = wide + {a}) >> 32 ; (wide = wide - {a}) ; (wide = start + i64(int({a})) * int({u})) >> 32
    (wide = start + u64({a}) * {u}) >> 32 ; (wide = start + (u64({a}) << {n})) >> 32 ; (wide <<= {n} % 4) >> 32
    (wide = start + (i64(int({a})) << {n} % 8)) >> 32 ; u64({a}) * {u} >> 32 ; wide < start + {u} ? {b} : {c}
    i64(wide) >= i64(start) ? {a} : {b} ; wide >> {n} ; table[{a} & 0x3fff] ; table[t.x * ({n} % 4) + t.y * {m} % 64]
    reinterpret_cast<const unsigned char*>(table)[t.x + {n}] ; reinterpret_cast<const short*>(table)[t.y * 64 + t.x]
    reinterpret_cast<const u64*>(table)[t.x * ({n} % 3) + t.y] >> 7
    permute({a}, {b}, {s}) ; permute(t.x & 31, t.x >> 5, {s}) ; t.x % 32 <= {n} ? {b} : {c}
    t.x + {u} > p.z ? {b} : {c}
"""


def index_programs(count, seed):
    """Random arithmetic on thread indices and parameters, with divergence, loops and barriers."""
    rng = random.Random(seed)
    operations = [part.strip() for line in OPERATIONS.strip().splitlines() for part in line.split(";")]
    variables, uniforms = [f"v{i}" for i in range(5)], ["p.x", "p.y", "p.z", "block"]

    def statement():
        a, b, c = (rng.choice(variables + uniforms + ["t.x", "t.x", "t.y", "t.z"]) for _ in range(3))
        mask = f"{(2 ** rng.choice([1, 2, 3, 5, 7, 10, 32]) - 1) << rng.choice([0, 0, 2, 5]) & 0xFFFFFFFF}u"
        selectors = rng.choice([0x2104, 0x5410, 0x4321, rng.getrandbits(16) & 0x7777])
        u, n = rng.choice(uniforms), rng.randrange(32)
        value = rng.choice(operations).format(a=a, b=b, c=c, u=u, n=n, m=mask, s=selectors)
        around = [
            "if (t.x < p.z % 128)",
            "if (block != 1)",
            "for (u32 i = 0; i < (p.y + t.x / 32) % 3; ++i)",
            "for (u32 i = 0; i < (v0 + t.x) % 3; ++i)",
            "if (t.x % 3 != 1) for (u32 i = 0; i < p.y % 3 + t.x % 2; ++i)",
            "meet(has_barriers);",
        ]
        name = rng.choice(variables)
        return f"{rng.choice(around + [''] * 12)} {name} = u32({value}); out.put({name});"

    bodies = ("\n".join(statement() for _ in range(32)) for _ in range(count))
    text = "".join(f"PROGRAM({number}, {body})\n" for number, body in enumerate(bodies))
    return f"constexpr int kPrograms = {count};\n{text}"


class Shortcuts(unittest.TestCase):
    def check(self, architecture, gpu, wanted):
        text = (HERE / "shortcuts.cu").read_text().replace("// PROGRAMS\n", index_programs(16, architecture))
        source = BUILD / "tests" / "generated" / f"shortcuts_{architecture}.cu"
        source.parent.mkdir(parents=True, exist_ok=True)
        source.write_text(text)
        program = build(source, target(architecture))
        for width in widths(self, wanted):
            with self.subTest(width):
                done = warpglass("run", "--gpu", gpu, program, WARPGLASS_SIMD=width)
                self.assertEqual((done.returncode, done.stdout), (0, PASSED), done.stderr)
                done = warpglass("run", "--threads", 1, "--gpu", gpu, program, "gangs", WARPGLASS_SIMD=width)
                self.assertEqual((done.returncode, done.stdout), (0, "indices\n"), done.stderr)
        clocks = [int(warpglass("run", "--threads", n, "--gpu", gpu, program, "clock").stdout) for n in (1, 16, 64)]
        self.assertEqual(clocks, clocks[:1] * 3)

    def test_hopper(self):
        self.check(90, "h100", ["avx512", "avx2", "ssse3"])

    def test_ampere(self):
        self.check(80, "a100", ["avx512"])

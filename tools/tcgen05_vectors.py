"""Holds tcgen05.mma to the results that sf-tensor/tcgen05 captured on a B200: `make tcgen05-vectors CHECKOUT=...`.

That project's validation compares its own model with those results. Here the simulator takes the model's place.
"""

import importlib
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests" / "end_to_end"))
dots = importlib.import_module("tcgen05_dots")


def form_of(a_type: str, scaling: str | None, kind: str | None, scale_vec: int | None) -> str:
    if scaling is not None:
        return "mxf8f6f4" if kind == "mxf8f6f4" else "block32" if scale_vec == 2 else "block16"
    return {"f16": "f16", "bf16": "f16", "tf32": "tf32", "u8": "i8", "s8": "i8"}.get(a_type, "f8f6f4")


def simulate(a: Sequence[int], b: Sequence[int], c: int = 0, **given: Any) -> int:
    a_type = given["a_format"]
    form = form_of(a_type, given.get("scaling"), given.get("kind"), given.get("scale_vec"))
    # They keep a BF16 in the high half of a word.
    a, b = ([bits >> 16 if a_type == "bf16" else bits for bits in each] for each in (a, b))
    dot = dots.Dot(form, a_type, given.get("b_format") or a_type, a, b, c, given.get("d_type", "f32"))
    dot.saturates, dot.scale_type = given.get("saturate", False), given.get("scaling")
    dot.a_scales, dot.b_scales = given.get("scale_a") or (), given.get("scale_b") or ()
    if words := given.get("sparse_metadata"):
        dot.metadata = sum(word << 32 * i for i, word in enumerate(words))
        dot.a = [a[k] for k in dot.depths()[: len(a) // 2]]
    return int(dots.results_of([dot])[0])


class Model:
    def __init__(self, a_format: str, b_format: str | None = None, **options: Any) -> None:
        self.options = options | {"a_format": a_format, "b_format": b_format}

    def eval(self, case: Any) -> int:
        return simulate(case.a, case.b, case.c, scale_a=case.scale_a, scale_b=case.scale_b, **self.options)


if __name__ == "__main__":
    sys.path.insert(0, sys.argv[1])
    validation = importlib.import_module("tcgen05_model.validation")
    vars(validation).update(make_model=Model, mma_dot=simulate)
    sys.exit(validation.main([]))

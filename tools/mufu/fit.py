#!/usr/bin/env python3
"""Fits the special function unit's tables to a card's results, and prints src/machine/sm/math/mufu_tables.inc.

Every function is a set of segments, each `c0 + c1 * k + c2 * square(k)` in fixed point for a 17-bit position k
(Oberman and Siu, ARITH 2005). The card truncates that sum to a float, so each result bounds it from both sides.
Least squares finds c1 and c2, and the bounds leave a window for c0. A segment with no window stops the fit.

The number of segments, the argument reductions and the squarer's cut-off are as described in meta-pytorch/ptxv,
probes/mufu/README.md. The coefficients come only from the measurements.
"""

from __future__ import annotations

import argparse
import itertools
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int64]
Floats = NDArray[np.float32]

POSITION_BITS = 17
FRACTION_BITS = 41
MANTISSAS = np.arange(1 << 23, dtype=np.int64)
# The mantissa bits that tanh reads in the binades from 2^-8 to 2^2.
TANH_BITS = [17, 17, 17, 18, 18, 19, 19, 19, 20, 21, 20]


def truncated_squares() -> Integers:
    """The squarer leaves out every partial product that weighs less than 2^19."""
    k = np.arange(1 << POSITION_BITS, dtype=np.int64)
    total = np.zeros_like(k)
    for i, j in itertools.combinations_with_replacement(range(POSITION_BITS), 2):
        weight = i + j + (i != j)
        if weight >= 19:
            total += (k >> i & k >> j & 1) << (weight - 19)
    return total


SQUARES = truncated_squares()


@dataclass(frozen=True)
class Bounds:
    """At each place (segment and position), low <= sum < high."""

    place: Integers
    low: Integers
    high: Integers

    def where(self, keep: NDArray[np.bool_]) -> Bounds:
        return Bounds(self.place[keep], self.low[keep], self.high[keep])

    def plus(self, other: Bounds) -> Bounds:
        return Bounds(
            np.append(self.place, other.place), np.append(self.low, other.low), np.append(self.high, other.high)
        )


class Card:
    """Results by function and binade, kept as files so that a fit can be repeated without the card."""

    def __init__(self, folder: Path, measure: str | None) -> None:
        self.folder = folder
        self.measure = measure

    def results(self, function: str, binade: int) -> Floats:
        path = self.folder / f"{function}.{binade}"
        if self.measure and not path.exists():
            path.write_bytes(subprocess.check_output([self.measure, "dump", function, str(binade)]))
        return np.fromfile(path, dtype=np.float32)


def bounds_of(place: Integers, results: Floats, kept_bits: int = FRACTION_BITS, scale: int = 0) -> Bounds:
    """The sum, times 2^scale, is cut to `kept_bits` fraction bits and then to a float."""
    size = np.abs(results)
    unit = 2.0 ** (FRACTION_BITS - scale)
    low = (size.astype(np.float64) * unit).astype(np.int64)
    step = (np.spacing(size).astype(np.float64) * unit).astype(np.int64)
    return Bounds(place, low, low + np.maximum(step, 1 << (FRACTION_BITS - kept_bits)))


def fit_segment(bounds: Bounds) -> tuple[int, int, int]:
    k = bounds.place % (1 << POSITION_BITS)
    width = (bounds.high - bounds.low).astype(np.float64)
    width = np.maximum(width, np.median(width))
    basis = np.stack([np.ones(len(k)), k, SQUARES[k]], axis=1).astype(np.float64) / width[:, None]
    _, slope, curve = np.linalg.lstsq(basis, (bounds.low + bounds.high) / 2 / width, rcond=None)[0]
    for slope_step, curve_step in itertools.product([0, -1, 1], [0, -1, 1, -2, 2]):
        c1, c2 = round(slope) + slope_step, 4 * (round(curve / 4) + curve_step)
        rest = c1 * k + c2 * SQUARES[k]
        lowest, highest = int((bounds.low - rest).max()), int((bounds.high - 1 - rest).min())
        if lowest <= highest:
            # Any value in the window gives these results. The roundest is the likeliest to be the card's.
            spare_bits = max(((lowest - 1) ^ highest).bit_length() - 1, 0)
            return highest >> spare_bits << spare_bits, c1, c2
    raise SystemExit(f"no coefficients reproduce segment {bounds.place[0] >> POSITION_BITS}")


def fit(bounds: Bounds) -> Iterator[tuple[int, int, int]]:
    segments = (bounds.place >> POSITION_BITS).astype(np.uint8)
    for segment in range(int(segments.max()) + 1):
        yield fit_segment(bounds.where(segments == segment))


def reciprocal(card: Card) -> Bounds:
    """128 segments of 2^16 inputs. The unit answers a power of two without the table."""
    return bounds_of(MANTISSAS * 2, card.results("rcp", 127)).where(MANTISSAS > 0)


def over_two_binades(card: Card, function: str) -> Bounds:
    first = bounds_of(MANTISSAS, card.results(function, 127)).where(MANTISSAS > 0)
    return first.plus(bounds_of(MANTISSAS + (1 << 23), card.results(function, 128)))


def logarithm(card: Card) -> Bounds:
    """Below 1 the result is the one's complement of the sum, which shows the last segments finely."""
    above = bounds_of(MANTISSAS, card.results("lg2", 127), 36).where(MANTISSAS > 0)
    below = bounds_of(MANTISSAS, card.results("lg2", 126), 36)
    one = 1 << FRACTION_BITS
    return above.plus(Bounds(below.place, one - below.high, one - below.low).where(MANTISSAS > 0))


def sine(card: Card) -> Bounds:
    """Inputs from 1 to 4 cover the second quadrant, which reads the table backwards."""
    angles = np.append(1 + MANTISSAS / 2**23, 2 + MANTISSAS / 2**22)
    exact = angles * float(np.float32(0.15915493667125701904))
    turns = (exact.view(np.int64) & ~((1 << 29) - 1)).view(np.float64)  # FMUL.RZ
    phase = (turns * 2**25).astype(np.int64)
    place = np.where(phase >> 23 & 1, ~phase, phase) % (1 << 23)
    return bounds_of(place, np.append(card.results("sin", 127), card.results("sin", 128)), 37)


def hyperbolic_tangent(card: Card) -> Iterator[tuple[int, int, int]]:
    for exponent, bits in enumerate(TANH_BITS, start=-8):
        results = card.results("tanh", 127 + exponent)[:: 1 << (23 - bits)]
        yield from fit(bounds_of(MANTISSAS[: 1 << bits], results, scale=min(exponent, 0)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the card's results are kept")
    parser.add_argument("--measure", help="measure.cu, built; it is run for results that the folder lacks")
    arguments = parser.parse_args()
    card = Card(arguments.folder, arguments.measure)
    tables = {
        "kReciprocal": fit(reciprocal(card)),
        "kInverseRoot": fit(over_two_binades(card, "rsq")),
        "kRoot": fit(over_two_binades(card, "sqrt")),
        "kPower": fit(bounds_of(MANTISSAS, card.results("ex2", 127), scale=1)),
        "kLogarithm": fit(logarithm(card)),
        "kSine": fit(sine(card)),
        "kTanh": hyperbolic_tangent(card),
    }
    print(
        "// Written by tools/mufu/fit.py from the results of a GH100. Each segment is {c0, c1, c2}, in units of 2^-41."
    )
    for name, fitted in tables.items():
        segments = [f"{{{c0}, {c1}, {c2}}}," for c0, c1, c2 in fitted]
        print(f"constexpr std::array<Segment, {len(segments)}> {name}{{{{")
        for first in range(0, len(segments), 3):
            print("    " + " ".join(segments[first : first + 3]))
        print("}};")


if __name__ == "__main__":
    main()

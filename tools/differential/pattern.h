// The notation of the PTX patterns in the instruction table, and their expansion into variants.
//
// A row holds one pattern to a line.
//
//   80: ...      The lowest architecture that has it. The default is 75.
//   80!: ...     The same, for results that depend on the architecture: other GPUs run it, but are not compared.
//   120a: ...    Only that architecture has it.
//   <a|b|>       A free group of alternatives. `\|` is a bar inside one; outside angle brackets a bar is literal.
//   <=a|b>       Takes the same index as the latest free group.
//   <1=a|b>      Takes the same index as free group 1, counted from 0.
//   $r #r &r     An input, an output, and a register that is both. A digit after it makes a list: `{#f4}`.
//
// Types: r b32, l b64, w b16, f f32, d f64, h f16, b bf16, x f16x2, y bf16x2, q four FP8, p predicate, s a count from
// 0 to 70. A lower-case input may be a loaded register, an immediate or a kernel parameter, and may be negated,
// absolute or inverted. An upper-case one is always a loaded register.
//
// These inputs have one value throughout a kernel:
//
//   $g $m        The address of 64 private bytes of global or shared memory: random, aligned to 16, and digested.
//   $G $M        Thread 0's $g and $m, which ptxas knows to be uniform.
//   $n           Another thread's $m.
//   $k           The address of 16 private bytes of local memory, aligned to 16.
//   $a $e        A generic address: for each thread one of $g, $m and $k, or of $g and $m.
//   $c           An address in a constant table, aligned to 8.
//   $o           A wgmma descriptor with only its start set, to 16 KiB of random factors in shared memory.
//   $t           The member mask of the thread's tile of 8 lanes.
//   $z $Z        Ordered 2:4 sparsity metadata, and its form for TF32.
//
// A variant with the comment `/* whole */` gets small whole numbers, whose sums are exact on every architecture.
//
// A block has 64 threads, or 128 for wgmma.
// Scratch registers are %t0 to %t3 (b32), %u0 and %u1 (b64), %v0 and %v1 (b16), %q0 and %q1 (predicates).
#pragma once

#include <string>
#include <vector>

#include "machine/sm/table.h"
#include "support/bits.h"

namespace wg::differential {

// One choice among a pattern's alternatives.
struct Variant {
  std::string opcode, snippet;
  u32 lowest_sm = 75, highest_sm = 999;
  bool is_portable = true, takes_whole_numbers = false;
  u64 key = 0;  // Depends only on the snippet, so that a new pattern leaves the other records valid.
};

// Throws BadInput for a pattern that breaks the notation.
std::vector<Variant> variants_of(const sm::InstructionRow& row);

}  // namespace wg::differential

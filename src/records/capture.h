// What a launch read and wrote, and how one element came about: all that `compare` knows of a run.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "records/elements.h"
#include "records/pointers.h"
#include "records/topic.h"
#include "support/files.h"

namespace wg::records {

// A buffer is a part of an allocation: from where a parameter points, or a variable starts, to the next such place.
struct BufferUse {
  static constexpr u32 kNoParameter = ~0U;

  u64 address = 0, size = 0;
  u64 allocation = 0;                  // Later allocations have higher numbers.
  u32 pointer = kNoParameter;          // Where among the parameters' bytes its address stands.
  std::string variable;                // The symbol, if it is one.
  Element stored = Element::kUnknown;  // What the instructions that wrote it suggest.
  bool may_be_mixed = false;           // Not all of them suggest that, or they left gaps.
  bool has_float_atomics = false;
  bool is_on_host = false;  // The program can read it without a copy.
  bool is_fetched = false;  // It is the destination of a copy, and holds nothing that the copy did not write.

  // Digests of what it held before the launch: of the bytes that were read, and of all. 0 if there is none.
  u64 read_digest = 0, whole_digest = 0;

  u64 written_begin = 0, written_end = 0;
  std::string written_digest;  // Of the bytes that were written, and of which they are.
  // Two files of the store: the bytes from `kept_begin` on after the launch, and a bit for each that was written.
  u64 kept_begin = 0, kept_end = 0;
  std::string content, mask;
  std::vector<Pointer> pointers;  // Among the bytes that were written, in order.

  bool is_input() const { return read_digest != 0 || whole_digest != 0; }
  bool is_output() const { return written_end != 0; }
  void fields(auto& visit) {
    visit(address, size, allocation, pointer, variable, stored, may_be_mixed, has_float_atomics, is_on_host, is_fetched,
          read_digest, whole_digest, written_begin, written_end, written_digest, kept_begin, kept_end, content, mask,
          pointers);
  }
};

struct ParameterPlace {
  u32 offset = 0, size = 0;

  bool operator==(const ParameterPlace&) const = default;
};

// Four bytes of the parameters that the kernel uses, and that are no part of an address.
struct Scalar {
  u32 offset = 0, value = 0;
};

struct CapturedLaunch {
  static constexpr Topic kTopic = Topic::kCapture;

  std::string kernel;  // Mangled.
  std::string gpu;
  bool calibrated = false;
  u64 number = 0;  // Among the launches of its process.
  u32 stream = 0;
  Dim3 grid, block;
  bool complete = true;
  // Threads may see each other's work, through shared memory, atomics, or bytes that two accesses touch.
  bool may_communicate = false;
  std::vector<ParameterPlace> parameters;
  std::vector<Scalar> scalars;
  u64 constant_bytes = 0, constant_digest = 0;  // Of __constant__ memory.
  std::vector<BufferUse> buffers;

  double nanoseconds = 0;
  u64 instructions = 0, sectors = 0, wavefronts = 0;
  u32 registers = 0;
  // Only in a process's first launch of each kernel.
  std::string cubin, executable;
  std::vector<u64> executed;  // By the instruction's place in the kernel.

  void fields(auto& visit) {
    visit(kernel, gpu, calibrated, number, stream, grid, block, complete, may_communicate, parameters, scalars,
          constant_bytes, constant_digest, buffers, nanoseconds, instructions, sectors, wavefronts, registers, cubin,
          executable, executed);
  }
};

// Some of what a launch wrote has reached the host.
struct ReadBack {
  static constexpr Topic kTopic = Topic::kReadBack;

  u64 launch = 0;
};

// One floating-point operation of one thread. Values have their operand's sign applied.
struct Flop {
  enum class Kind : u8 { kAdd, kMultiply, kFused, kReciprocal, kFunction, kConvert, kCompare, kToInteger, kOther };
  static constexpr u32 kNone = ~0U, kLoaded = ~1U;

  Kind kind = Kind::kOther;
  Element type = Element::kF32;
  u8 inputs = 0;
  u8 literals = 0;  // A bit for each input that is part of the instruction, or a constant.
  u32 thread = 0;
  u32 site = 0;  // An index into the trail's `sites`.
  // The operation that wrote each input's register; kLoaded if it came from global memory, and kNone if it was moved.
  std::array<u32, 3> writers{kNone, kNone, kNone};
  std::array<double, 3> in{};
  double out = 0;
};

struct FlopSite {
  std::string function, text;
  u64 offset = 0;

  void fields(auto& visit) { visit(function, text, offset); }
};

// Who last wrote an element, and in kFollowPass the arithmetic of that block until then.
struct Trail {
  static constexpr Topic kTopic = Topic::kTrail;

  u64 block = 0;
  u32 thread = 0;
  bool truncated = false;
  std::vector<FlopSite> sites;
  std::vector<Flop> operations;

  void fields(auto& visit) { visit(block, thread, truncated, sites, operations); }
};

// Never 0. A large buffer may be given in pieces, each with the digest of those before it.
u64 digest_of(Bytes bytes, u64 before = 0);

// Fills `bytes` with a buffer's content from `offset` on, and `written` with a bit for each. `offset` is a multiple
// of 8.
using ReadChunk = std::function<void(u64 offset, std::span<u8> bytes, std::span<u8> written)>;

// Completes a buffer whose written range is set, a chunk at a time. With a store, it keeps the content there.
// With a finder, it lists the pointers. Throws Stop if the disk is full.
void keep_output(BufferUse& buffer, const ReadChunk& read, const std::optional<Path>& store,
                 PointerFinder* pointers = nullptr);

}  // namespace wg::records

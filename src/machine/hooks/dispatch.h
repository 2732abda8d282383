// What a watcher sees of a running launch.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "code/sass/instruction.h"
#include "machine/hooks/effects.h"

namespace wg::hooks {

struct LaunchInfo {
  u64 id = 0;
  u32 channel = 0;
  std::string_view kernel;
  Dim3 grid, block, cluster;
  u32 registers = 0;
  u32 shared_bytes = 0;  // For each block, with the system's reserve.
  u32 local_bytes = 0;   // For each thread.
  u32 barriers = 0;
  u32 entry = 0;  // The program counter of its first instruction.
  std::string_view cubin;
  std::span<const u8> constants;  // Bank 0, which holds the parameters.
  // Once the program has recorded an event that can time: a hash of the arguments, but for where their buffers are.
  std::optional<u64> timed_arguments;
  // Its results are not needed. So clusters that nobody watches do not run, nor do products of floats.
  bool is_sampled = false;
};

struct CodePlace {
  std::string_view function;
  u64 offset = 0;
};

// A register of one warp, or a predicate, which has its lanes as the bits of the first word.
struct Value {
  enum class Kind : u8 { kRegister, kUniform, kPredicate };

  Kind kind = Kind::kRegister;
  u32 index = 0;
  std::array<u32, 32> words{};
};

// Other inputs for an instruction.
struct Supposition {
  struct SharedByte {
    u32 offset = 0;
    u8 value = 0;
  };

  std::vector<Value> values;
  std::vector<SharedByte> shared;
};

// One instruction, stepped for some warps of one block.
class Dispatch {
 public:
  virtual const LaunchInfo& launch() const = 0;
  virtual Dim3 block() const = 0;
  virtual u32 rank() const = 0;  // Of the block, in its cluster.

  virtual const sass::Instruction& instruction() const = 0;
  virtual const Effects& effects() const = 0;
  virtual u32 pc() const = 0;
  virtual CodePlace place() const = 0;
  // A bit for each warp of the block that issues the instruction.
  virtual u32 warps() const = 0;
  virtual u32 active_lanes(unsigned warp) const = 0;
  // The active lanes whose guard is true.
  virtual u32 executing_lanes(unsigned warp) const = 0;
  // Both of the above for every warp of `warps()`, by warp.
  virtual void lanes(std::span<u32, 32> active, std::span<u32, 32> executing) const = 0;
  // The values that hooks/meaning.h refers to: a source word of one thread, and the lanes in which a predicate holds.
  virtual u32 source(size_t index, unsigned thread) const = 0;
  virtual u32 source_predicate(size_t index, unsigned warp) const = 0;

  virtual u32 read_predicate(unsigned warp, unsigned index) const = 0;  // Numbered as in Effects.
  virtual std::span<const u32, 32> read_register(unsigned warp, bool uniform, unsigned index) const = 0;
  // For each lane, the address of `effects().accesses[access]`. Valid only before the instruction runs.
  virtual void addresses(unsigned warp, size_t access, std::span<u64, 32> out) const = 0;
  // Where it is known that every warp's lanes lie alike, it gives the address of each one's lane 0. Two accesses of a
  // launch for which it returns the same number have their lanes equally far from that.
  virtual std::optional<u64> regular_addresses(size_t access, std::span<u64, 32> firsts) const = 0;
  virtual Space space_of(u64 generic_address) const = 0;
  // The lanes that have not exited, wherever they stand.
  virtual u32 living_lanes(unsigned warp) const = 0;
  // The shared memory of the block with this rank in the cluster.
  virtual const u8* shared_memory(u32 rank) const = 0;
  // The offsets of the 16-byte lines of shared memory that a warp's part of a warpgroup's product reads.
  virtual void operand_lines(unsigned warp, std::vector<u32>& lines) const = 0;

  // Of another instruction of the same function. Null beyond its ends.
  virtual const Effects* effects_at(u32 pc) const = 0;
  // What one warp would get in each of `results` from other inputs. It leaves no trace. Only before an instruction
  // runs, and only for one that writes nothing but registers and predicates.
  virtual void suppose(unsigned warp, const Supposition& inputs, std::span<Value> results) const = 0;

 protected:
  ~Dispatch() = default;
};

}  // namespace wg::hooks

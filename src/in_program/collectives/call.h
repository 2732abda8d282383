// What a rank asks of a communicator, as far as the other ranks must agree with it.
#pragma once

#include <string>

#include "in_program/blas/number.h"

namespace wg::collectives {

// These two are in NCCL's order.
enum class Element : u8 { kInt8, kUint8, kInt32, kUint32, kInt64, kUint64, kFp16, kFp32, kFp64, kBf16, kE4m3, kE5m2 };
enum class Reduction : u8 { kSum, kProduct, kMax, kMin, kAverage, kScaledSum };

struct ElementFacts {
  std::string_view name, short_name;  // As "ncclFloat32" and "f32".
  blas::Number number;                // Of the same width, for an integer.
  bool is_float;

  u32 bytes() const { return blas::Type{number}.bytes(); }
};
const ElementFacts& facts_of(Element element);

struct Call {
  enum class Kind : u8 {
    kAllReduce,
    kReduce,
    kReduceScatter,
    kBroadcast,
    kAllGather,
    kGather,
    kScatter,
    kAllToAll,
    kSend,
    kReceive,
    kSplit,
  };

  std::string_view name() const;
  bool reduces() const { return kind <= Kind::kReduceScatter; }
  bool is_between_two() const { return kind == Kind::kSend || kind == Kind::kReceive; }
  bool has_root() const;
  u64 bytes() const { return count * facts_of(element).bytes(); }

  // A send goes with a receive, and any other call with its like.
  bool matches(const Call& other) const;
  // As "ncclReduce of 8 ncclFloat32 by ncclSum with root 0".
  std::string describe() const;

  Kind kind = Kind::kAllReduce;
  Element element = Element::kInt8;
  Reduction reduction = Reduction::kSum;
  u32 peer = 0;   // Or the root.
  u64 count = 0;  // As the program gave it: for each rank, where a buffer has a share for each.
};

}  // namespace wg::collectives

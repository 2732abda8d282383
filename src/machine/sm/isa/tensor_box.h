// The box of a tensor that one TMA copy moves: where each of its rows lies in global memory, and in its tile.
#pragma once

#include "machine/sm/access.h"
#include "machine/sm/tensor_map.h"

namespace wg::sm {

constexpr u32 kChunk = 16;  // What swizzling keeps together.

// How a copy chooses its rows.
enum class Traversal : u8 { kTiled, kFourRows, kIm2col, kWide, kWide128 };

// What one thread asks for.
struct BoxRequest {
  Traversal traversal = Traversal::kTiled;
  unsigned rank = 1;
  u64 map_address = 0;
  std::array<i32, TensorMap::kMaxRank> corner{};  // For four rows: a column, and then the rows.
  u16 offsets = 0;                                // Of im2col's filter. The wide modes have wOffset above wHalo.

  unsigned coordinates() const { return traversal == Traversal::kFourRows ? 5 : rank; }
};

class Box {
 public:
  // Faults unless the map suits the request. `kind` is how the tensor is reached.
  Box(const Group& group, size_t place, const BoxRequest& request, AccessKind kind);

  const TensorMap& map() const { return map_; }
  u32 rows() const { return rows_; }
  u32 global_row_bytes() const { return low_word(map_.bytes_of(map_.box[0])); }

  // The part of a row that lies inside the tensor.
  struct Span {
    u8* global = nullptr;
    u32 first = 0, end = 0;  // Bytes into the row, as it is in global memory.
    u64 address = 0;         // Of `global`.
  };
  Span span(u32 row) const;

  u32 chunk_address(u32 tile_address, u32 row, u32 chunk) const {
    return map_.swizzled(tile_address + row * row_pitch_ + chunk * kChunk);
  }

  [[noreturn]] void fail(const std::string& cause) const;

 private:
  bool is_wide() const { return request_.traversal >= Traversal::kWide; }
  void check_map() const;
  void check_packed_type() const;
  u32 count_rows() const;

  // These take a number of steps along a dimension, and leave what carries into the next.
  i64 index(unsigned dimension, u64& steps) const;
  i64 tile_index(unsigned dimension, u64& steps) const;
  i64 pixel_index(unsigned dimension, u64& steps) const;

  const Group& group_;
  size_t place_;
  BoxRequest request_;
  AccessKind kind_;
  TensorMap map_;
  u32 rows_ = 0, row_pitch_ = 0;
};

}  // namespace wg::sm

#include "machine/sm/isa/tcgen05/instruction_descriptor.h"

#include "machine/sm/fault.h"
#include "support/text.h"

namespace wg::sm::tcgen05 {
namespace {

class Reader {
 public:
  Reader(u32 descriptor, const ProductForm& form, u32 thread) : descriptor_(descriptor), form_(form), thread_(thread) {}

  ProductShape read(u32 sm) const {
    ProductShape shape{.a = operand(0), .b = operand(1), .is_sparse = bit(descriptor_, 2)};
    if (form_.family == Family::kHalf && shape.a.format != shape.b.format) fail("gives A and B different types");
    shape.accumulation = accumulation(shape, sm);
    shape.slot_bits = form_.family == Family::kFp4 ? 4 : std::max(shape.a.bits(), 8U);
    shape.depth = (shape.is_sparse ? 512 : 256) / shape.slot_bits;
    shape.metadata_column = bits(1, 0);
    read_extents(shape);
    if (form_.is_scaled) read_scales(shape, sm);
    return shape;
  }

 private:
  u32 bits(unsigned top, unsigned bottom) const { return low_word(field(descriptor_, top, bottom)); }

  [[noreturn]] void fail(std::string_view problem) const {
    throw Fault(Fault::Kind::kIllegalInstruction,
                text("the instruction descriptor of tcgen05.mma, {:#010x}, {}", descriptor_, problem), thread_);
  }

  OperandType operand(unsigned index) const {
    constexpr std::array<std::optional<Format>, 8> kHalves{kFp16, kBf16, kTf32},
        kQuarters{kE4m3, kE5m2, {}, kE2m3, kE3m2, kE2m1}, kPacked{std::nullopt, kE2m1};
    const u32 code = bits(9 + 3 * index, 7 + 3 * index);
    OperandType type{.is_negated = bit(descriptor_, 13 + index), .is_transposed = bit(descriptor_, 15 + index)};
    switch (form_.family) {
      case Family::kHalf: type.format = kHalves[code]; break;
      case Family::kQuarter: type.format = kQuarters[code]; break;
      case Family::kFp4: type.format = kPacked[code]; break;
      case Family::kInteger: type.is_signed = code == 1; break;
    }
    const char name = index == 0 ? 'A' : 'B';
    if (form_.family == Family::kInteger ? code > 1 : !type.format)
      fail(text("gives {} the type {}, which this .kind does not have", name, code));
    if (form_.family == Family::kFp4 && type.is_transposed)
      fail(text("transposes {}, which packed FP4 cannot be", name));
    if (form_.family == Family::kInteger && type.is_negated) fail(text("negates {}, which holds integers", name));
    return type;
  }

  Accumulation accumulation(const ProductShape& shape, u32 sm) const {
    constexpr u32 kF16 = 0, kF32 = 1, kS32 = 2;
    const u32 code = form_.is_scaled ? kF32 : bits(5, 4);
    const bool may_be_half = form_.family == Family::kQuarter || shape.a.format == kFp16;
    if (form_.family == Family::kInteger ? code != kS32 : code != kF32 && (code != kF16 || !may_be_half))
      fail(text("gives D the type {}, which does not go with those of A and B", code));
    if (code != kS32) return float_accumulation(sm, {}, code == kF16, false, 0);
    return {.kind = bit(descriptor_, 3) ? Accumulation::Kind::kSaturatingInteger : Accumulation::Kind::kInteger};
  }

  void read_extents(ProductShape& shape) const {
    const u32 m = bits(28, 24) << 4, n = bits(22, 17) << 3;
    const u32 most = form_.is_pair ? 256 : 128;
    const u32 least = form_.is_weight_stationary ? 32 : form_.is_scaled && !form_.is_pair ? 128 : most / 2;
    if (m < least || m > most || !std::has_single_bit(m))
      fail(text("has M = {}, where this form takes a power of two from {} to {}", m, least, most));
    const u32 step = form_.is_weight_stationary ? 64 : form_.is_pair ? 16 : 8;
    if (n == 0 || n > 256 || n % step != 0)
      fail(text("has N = {}, where this form takes a multiple of {} up to 256", n, step));
    shape.rows = form_.is_pair ? m / 2 : m;
    shape.columns = n;
  }

  void read_scales(ProductShape& shape, u32 sm) const {
    shape.a.scale_byte = static_cast<u8>(bits(30, 29));
    shape.b.scale_byte = static_cast<u8>(bits(5, 4));
    shape.has_power_scales = bit(descriptor_, 23);
    if (!shape.has_power_scales && !form_.has_short_blocks) fail("has UE4M3 scales, which need .block16");
    if (form_.family == Family::kFp4 && bit(descriptor_, 31)) {
      if (sm != 103 || shape.is_sparse) fail("has K = 96, which only dense products on sm_103 can");
      shape.depth = 96;
    }
    shape.scales = shape.terms() / (form_.has_short_blocks ? 16 : 32);
  }

  u32 descriptor_;
  const ProductForm& form_;
  u32 thread_;
};

}  // namespace

ProductShape read_instruction_descriptor(u32 descriptor, const ProductForm& form, u32 sm, u32 thread) {
  return Reader(descriptor, form, thread).read(sm);
}

}  // namespace wg::sm::tcgen05

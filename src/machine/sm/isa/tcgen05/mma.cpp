// The operands of tcgen05.mma, which one thread issues for its block or for a pair of blocks.
#include "machine/sm/isa/tcgen05/product.h"
#include "machine/sm/table.h"
#include "support/text.h"

namespace wg::sm {
namespace tcgen05 {
namespace {

struct Mma {
  ProductForm form;
  bool has_shared_a = false, shifts_a = false;
  Decoder::Bracketed a, d, metadata;
  Row b = kZeroRow, descriptor = kZeroRow;
  Row scales = kZeroRow;  // The address of A's, and then of B's.
  Row mask = kZeroRow;    // Of the lanes that keep their values, or with .ws of B's columns that count as zeros.
  u32 addend_shift = 0;

  unsigned mask_words() const { return form.is_weight_stationary ? 2 : form.is_pair ? 8 : 4; }
};

Product product_of(const Op& op, const Group& group, unsigned warp) {
  const Mma& mode = *op.mode<const Mma*>();
  const u32 thread = issuer(group, warp);
  const ProductShape shape =
      read_instruction_descriptor(group.first_value(mode.descriptor, warp), mode.form, group.launch.code->sm(), thread);
  Product product{.form = mode.form,
                  .shape = shape,
                  .blocks = blocks_of(group, warp, mode.form.is_pair),
                  .b = {"B", group.first_pair(mode.b, warp), shape.b.is_transposed, thread},
                  .a = Cell(value_of(group, warp, mode.a)),
                  .d = Cell(value_of(group, warp, mode.d)),
                  .metadata = Cell(value_of(group, warp, mode.metadata)),
                  .a_scales = Cell(group.first_value(mode.scales, warp)),
                  .b_scales = Cell(group.first_value(mode.scales + 1, warp)),
                  .accumulates = group.predicate(op.in_predicate[0], warp) != 0,
                  .shifts_a = mode.shifts_a,
                  .addend_shift = mode.addend_shift};
  if (mode.has_shared_a)
    product.shared_a.emplace("A", group.first_pair(mode.a.row, warp), shape.a.is_transposed, thread);
  if (mode.mask == kZeroRow) return product;
  if (mode.form.is_weight_stationary) {
    product.column_mask = {group.first_pair(mode.mask, warp)};
    const u32 shift = product.column_mask.shift(), longest = std::min(ColumnMask::kLongestShift, shape.rows / 2);
    if (shift <= longest) return product;
    throw Fault(Fault::Kind::kIllegalInstruction,
                text("the zero-column mask of tcgen05.mma.ws shifts B by {} columns, and with M = {} the most is {}",
                     shift, shape.rows, longest),
                thread);
  }
  for (unsigned i = 0; i < mode.mask_words(); ++i)
    product.disabled_lanes[i] = group.first_value(static_cast<Row>(mode.mask + i), warp);
  return product;
}

void multiply_tiles(const Op& op, Group& group) {
  const Launch& launch = group.launch;
  for (const unsigned warp : SetBits(group.warps)) {
    Product product = product_of(op, group, warp);
    // Listing the lines also checks their bounds, which must not wait until a late product runs.
    announce(group, warp, "tcgen05.mma", product.describe(launch.is_watched || launch.completes_late));
    if (launch.info.is_sampled && product.form.family != Family::kInteger) continue;
    issue(group, warp, [product = std::move(product)] { product.run(); });
  }
}

// The manual lets the tensor core load an operand again that the program asks it to keep.
void ignore_collector(Decoder& decoder) {
  for (const std::string_view name : {"A_KEEP", "A_REUSE", "B_KEEP", "B_REUSE", "BUFFER1", "BUFFER2", "BUFFER3"})
    decoder.suffix(name);
}

template <Family kFamily>
void decode_mma(Decoder& decoder) {
  Mma mode{.form = {kFamily, decoder.flag("2CTA"), decoder.flag("WS")}, .shifts_a = decoder.flag("ASHIFT")};
  if (kFamily == Family::kFp4) mode.form.has_short_blocks = decoder.flag("4X") || decoder.flag("BLOCK16");
  mode.has_shared_a = decoder.next_is(Decoder::Kind::kDescriptor);
  if (mode.has_shared_a && mode.shifts_a) Decoder::refuse("it shifts an A that is not in tensor memory");
  mode.a = decoder.in_bracketed_with_offset(mode.has_shared_a ? 2 : 1);
  ignore_collector(decoder);
  mode.b = decoder.in_bracketed(2);
  ignore_collector(decoder);
  mode.d = decoder.in_bracketed_with_offset(1);
  mode.metadata = decoder.in_bracketed_with_offset(1);
  mode.descriptor = decoder.in_bracketed(1);
  mode.form.is_scaled = decoder.next_is(Decoder::Kind::kTensorAddress);
  if (mode.form.is_scaled) mode.scales = decoder.in_bracketed(2);
  if (kFamily == Family::kFp4 && !mode.form.is_scaled) Decoder::refuse("its row expects the address of its scales");
  if (decoder.next_is(Decoder::Kind::kUniformRegister)) mode.mask = decoder.in_registers(mode.mask_words());
  decoder.in_predicate();
  if (decoder.operands_left() != 0) mode.addend_shift = static_cast<u32>(decoder.number()) & 15;
  decoder.run_by_pointer(multiply_tiles, mode);
}

}  // namespace
}  // namespace tcgen05

Rows tensor_mma_rows() {
  using enum tcgen05::Family;
  hooks::Meaning meaning = means::tensor_work();
  meaning.pipe = Pipe::kTensor;
  meaning.arithmetic.kind = Computation::kProduct;
  return {{"UTCHMMA", tcgen05::decode_mma<kHalf>, meaning},
          {"UTCQMMA", tcgen05::decode_mma<kQuarter>, meaning},
          {"UTCIMMA", tcgen05::decode_mma<kInteger>, meaning},
          {"UTCOMMA", tcgen05::decode_mma<kFp4>, meaning}};
}

}  // namespace wg::sm

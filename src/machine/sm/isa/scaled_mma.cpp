#include "machine/sm/isa/scaled_mma.h"

namespace wg::sm {

// The selectors choose a first byte, and the lanes of each quad that hold the scales: two for A's rows, and one for B.
ScaleWords::ScaleWords(const ScaleOperands& operands, const Group& group, unsigned warp) {
  const u32 selectors = group.first_value(operands.selectors, warp);
  const u32 *a = group.read(operands.a) + size_t{warp} * kLanes, *b = group.read(operands.b) + size_t{warp} * kLanes;
  for (size_t row = 0; row < rows.size(); ++row)
    rows[row] = a[row % 8 * 4 + 2 * field(selectors, 2, 2) + row / 8] >> (8 * field(selectors, 1, 0));
  for (size_t column = 0; column < columns.size(); ++column)
    columns[column] = b[column * 4 + field(selectors, 6, 5)] >> (8 * field(selectors, 4, 3));
}

void apply_scales(const ScaleWords& scales, unsigned depth, Tile& tile) {
  for (unsigned row = 0; row < tile.rows; ++row) {
    const Tile::Factor by = power_scale(scales.rows[row]);
    for (Tile::Factor& element : std::span(tile.a[row]).first(tile.terms))
      element = {element.value * by.value, element.scale * by.scale};
  }
  for (unsigned column = 0; column < Tile::kColumns; ++column) {
    const Tile::Factor by = power_scale(scales.columns[column]);
    for (unsigned k = 0; k < depth; ++k)
      tile.set_b(k, column, {tile.b_values[k][column] * by.value, tile.b_scales[k][column] * by.scale});
  }
}

}  // namespace wg::sm

#include "in_program/sparse/entries.h"

namespace wg::sparse {
namespace {

void sort_by(Entries& entries, auto key) {
  if (!std::ranges::is_sorted(entries, {}, key)) std::ranges::stable_sort(entries, {}, key);
}

}  // namespace

std::vector<i64> keys_of(const Entries& entries, i64 Entry::*key, i64 base) {
  std::vector<i64> keys;
  keys.reserve(entries.size());
  for (const Entry& entry : entries) keys.push_back(entry.*key + base);
  return keys;
}

void sort_by_row(Entries& entries) { sort_by(entries, &Entry::row); }

void sort_by_position(Entries& entries) { sort_by(entries, position_of); }

Entries summed(Entries entries) {
  sort_by_position(entries);
  size_t kept = 0;
  for (const Entry& entry : entries) {
    if (kept != 0 && entries[kept - 1].row == entry.row && entries[kept - 1].column == entry.column) {
      entries[kept - 1].value += entry.value;
    } else {
      entries[kept++] = entry;
    }
  }
  entries.resize(kept);
  return entries;
}

void transpose(Entries& entries) {
  for (Entry& entry : entries) std::swap(entry.row, entry.column);
}

std::span<const Entry> in_rows(std::span<const Entry> entries, i64 first, i64 end) {
  return {std::ranges::lower_bound(entries, first, {}, &Entry::row),
          std::ranges::lower_bound(entries, end, {}, &Entry::row)};
}

Numbering::Numbering(const Entries& entries, i64 Entry::*key) {
  i64 highest = -1;
  for (const Entry& entry : entries) highest = std::max(highest, entry.*key);
  if (highest / 8 > std::ssize(entries)) {
    for (const Entry& entry : entries) keys_.push_back(entry.*key);
    std::ranges::sort(keys_);
    keys_.erase(std::unique(keys_.begin(), keys_.end()), keys_.end());
    return;
  }
  numbers_.resize(static_cast<size_t>(highest + 1));
  for (const Entry& entry : entries) numbers_[static_cast<size_t>(entry.*key)] = 1;
  for (size_t each = 0; each < numbers_.size(); ++each) {
    const bool is_used = numbers_[each] != 0;
    numbers_[each] = size();
    if (is_used) keys_.push_back(static_cast<i64>(each));
  }
}

i64 Numbering::number_of(i64 key) const {
  return numbers_.empty() ? std::ranges::lower_bound(keys_, key) - keys_.begin() : numbers_[static_cast<size_t>(key)];
}

// How many keys follow each other with no gap.
i64 Numbering::run_from(i64 number) const {
  i64 length = 1;
  while (number + length < size() && key_of(number + length) == key_of(number) + length) ++length;
  return length;
}

// The first run is read before the host is asked for room, so that a wild size faults.
Matrix Numbering::load_rows(const Member& member, const Operand& operand) const {
  std::optional<Matrix> all;
  for (i64 number = 0; number < size();) {
    Matrix run = member.load(operand, {key_of(number), 0, run_from(number), operand.columns()});
    if (run.rows() == size()) return run;
    if (!all) all.emplace(size(), operand.columns(), operand.type.is_complex);
    all->block({number, 0, run.rows(), run.columns()}).update([&](i64 row, i64 column, Complex /*zero*/) {
      return run.at(row, column);
    });
    number += run.rows();
  }
  return all ? *all : Matrix(0, operand.columns(), operand.type.is_complex);
}

void Numbering::store_rows(const Member& member, const Operand& operand, const Matrix& rows) const {
  for (i64 number = 0; number < size();) {
    const i64 length = run_from(number);
    member.store(operand, rows.block({number, 0, length, rows.columns()}), key_of(number));
    number += length;
  }
}

}  // namespace wg::sparse

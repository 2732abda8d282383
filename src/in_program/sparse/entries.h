// A sparse matrix in the host's memory, whatever its format was, and the rows of a dense one that it selects.
#pragma once

#include <mutex>
#include <span>

#include "in_program/blas/job.h"

namespace wg::sparse {

using blas::Complex;
using blas::Job;
using blas::Matrix;
using blas::Member;
using blas::Operand;

struct Entry {
  i64 row = 0, column = 0;
  i64 place = 0;  // In the program's array of values.
  Complex value;
};

// In any order. Several may have one position, and stand for their sum.
using Entries = std::vector<Entry>;

inline constexpr auto position_of = [](const Entry& entry) { return std::pair(entry.row, entry.column); };
std::vector<i64> keys_of(const Entries& entries, i64 Entry::*key, i64 base = 0);

// Both are stable.
void sort_by_row(Entries& entries);
void sort_by_position(Entries& entries);
// In order of position, with one entry for each. It has the place of the first that it sums.
Entries summed(Entries entries);
void transpose(Entries& entries);
// Of entries in order of row, those from row `first` up to `end`.
std::span<const Entry> in_rows(std::span<const Entry> entries, i64 first, i64 end);

// Numbers the rows, columns or places that occur, in order. Its size does not depend on how large they are.
class Numbering {
 public:
  Numbering(const Entries& entries, i64 Entry::*key);

  i64 size() const { return std::ssize(keys_); }
  i64 key_of(i64 number) const { return keys_[static_cast<size_t>(number)]; }
  i64 number_of(i64 key) const;

  // Those rows of an operand, and no others.
  Matrix load_rows(const Member& member, const Operand& operand) const;
  void store_rows(const Member& member, const Operand& operand, const Matrix& rows) const;

 private:
  i64 run_from(i64 number) const;

  std::vector<i64> keys_;
  std::vector<i64> numbers_;  // By key, unless the keys are far apart.
};

// What one routine leaves for a later one, on the device's threads.
template <class Value>
class Kept {
 public:
  std::shared_ptr<const Value> get() const {
    const std::scoped_lock lock(mutex_);
    return value_;
  }
  void set(Value value) {
    const std::scoped_lock lock(mutex_);
    value_ = std::make_shared<Value>(std::move(value));
  }

 private:
  mutable std::mutex mutex_;
  std::shared_ptr<const Value> value_ = std::make_shared<Value>();
};

using KeptEntries = std::shared_ptr<Kept<Entries>>;

}  // namespace wg::sparse

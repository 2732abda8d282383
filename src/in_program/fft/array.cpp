#include "in_program/fft/array.h"

#include <span>

namespace wg::fft {
namespace {

using blas::Complex;

// The same elements in the same order, in as few axes as can be. There are at least two, and the last has no gaps.
std::vector<Axis> merged(const std::vector<Axis>& axes) {
  std::vector<Axis> fewer;
  for (const Axis& axis : axes) {
    if (axis.length == 1) continue;
    if (!fewer.empty() && fewer.back().step == axis.length * axis.step)
      fewer.back() = {fewer.back().length * axis.length, axis.step};
    else
      fewer.push_back(axis);
  }
  if (fewer.empty() || fewer.back().step != 1) fewer.push_back({1, 1});
  if (fewer.size() == 1) fewer.insert(fewer.begin(), Axis());
  return fewer;
}

// Where the host finds an array's runs of neighbouring elements.
class Runs {
 public:
  Runs(const Array& array, hooks::StandInMemory& memory, bool written) {
    const std::vector<Axis> axes = merged(array.axes);
    const u32 size = array.type.bytes();
    const Axis& across = axes[axes.size() - 2];
    length_ = axes.back().length;
    lines_ = {array.name, written, 0, length_ * size, across.length, across.step * size, size, array.type.name()};
    reach(memory, array.address, std::span(axes).first(axes.size() - 2));
  }

  u64 length() const { return length_; }
  u64 elements() const { return planes_.size() * lines_.count * length_; }

  // Calls `visit(bytes, number of the first element)` for each.
  void for_each(auto visit) const {
    u64 first = 0;
    for (u8* plane : planes_) {
      for (u64 line = 0; line < lines_.count; ++line, first += length_)
        visit(pointer_to<u8>(address_of(plane) + line * lines_.pitch), first);
    }
  }

 private:
  // Addresses wrap round, as a kernel's would, and whatever comes of that is refused when it is reached.
  void reach(hooks::StandInMemory& memory, u64 address, std::span<const Axis> outer) {
    if (outer.empty()) {
      lines_.address = address;
      return planes_.push_back(memory.reach(lines_));
    }
    for (u64 i = 0; i < outer[0].length; ++i)
      reach(memory, address + i * outer[0].step * lines_.alignment, outer.subspan(1));
  }

  u64 length_;
  hooks::Lines lines_;
  std::vector<u8*> planes_;
};

}  // namespace

u128 Array::member_bytes() const {
  u128 elements = 1;
  for (const Axis& axis : std::span(axes).subspan(1)) elements += u128{axis.length - 1} * axis.step;
  return elements * type.bytes();
}

Array Array::members(u64 first, u64 count) const {
  Array some = *this;
  some.address += first * axes[0].step * type.bytes();
  some.axes[0].length = count;
  return some;
}

// Memory is reached first, so that a wild size faults before the host is asked for room.
std::vector<Complex> Array::load(hooks::StandInMemory& memory) const {
  const Runs runs(*this, memory, false);
  std::vector<Complex> values(runs.elements());
  std::vector<double> reals(type.is_complex ? 0 : runs.length());
  runs.for_each([&](const u8* bytes, u64 first) {
    double* const to = type.is_complex ? reinterpret_cast<double*>(&values[first]) : reals.data();
    blas::widen(type.number, bytes, to, runs.length() * type.parts());
    std::ranges::copy(reals, &values[first]);
  });
  return values;
}

void Array::store(hooks::StandInMemory& memory, const std::vector<Complex>& values) const {
  const Runs runs(*this, memory, true);
  std::vector<double> reals(type.is_complex ? 0 : runs.length());
  runs.for_each([&](u8* bytes, u64 first) {
    for (u64 i = 0; i < reals.size(); ++i) reals[i] = values[first + i].real();
    const double* const from = type.is_complex ? reinterpret_cast<const double*>(&values[first]) : reals.data();
    blas::narrow(type.number, from, bytes, runs.length() * type.parts());
  });
}

}  // namespace wg::fft

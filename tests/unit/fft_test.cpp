// Seeded transforms of any shape and layout, against the definition.
#include <gtest/gtest.h>

#include <numbers>
#include <random>
#include <set>

#include "in_program/fft/transform.h"

namespace wg::fft {
namespace {

using blas::Complex;

// Doubles from address 0 on. It notes which of them are reached.
struct Memory final : hooks::StandInMemory {
  u8* reach(const hooks::Lines& lines) override {
    for (u64 line = 0; line < lines.count; ++line) {
      for (u64 byte = 0; byte < lines.bytes; byte += sizeof(double))
        (lines.written ? written : read).insert((lines.address + line * lines.pitch + byte) / sizeof(double));
    }
    return reinterpret_cast<u8*>(numbers.data()) + lines.address;
  }

  void run(const blas::Job& job) {
    for (i64 part = 0; part < job.parts; ++part) job.run({*this, 0}, part);
  }

  std::vector<double> numbers;
  std::set<u64> read, written;
};

struct Element {
  std::vector<u64> position;
  u64 number;  // Of its first double.
};

std::vector<Element> elements_of(const Array& array) {
  std::vector<Element> all{{{}, array.address / sizeof(double)}};
  for (const Axis& axis : array.axes) {
    std::vector<Element> finer;
    for (const Element& outer : all) {
      for (u64 i = 0; i < axis.length; ++i) {
        finer.push_back({outer.position, outer.number + i * axis.step * array.type.parts()});
        finer.back().position.push_back(i);
      }
    }
    all = finer;
  }
  return all;
}

std::set<u64> numbers_of(const Array& array) {
  std::set<u64> numbers;
  for (const Element& element : elements_of(array))
    numbers.insert({element.number, element.number + array.type.parts() - 1});
  return numbers;
}

Complex value_of(const Memory& memory, const Array& array, const Element& element) {
  return {memory.numbers[element.number], array.type.is_complex ? memory.numbers[element.number + 1] : 0};
}

// Its axes nest in any order, with gaps. It is added to the end of the memory, which is filled with noise.
Array place(std::mt19937& random, Memory& memory, const std::vector<u64>& lengths, bool is_complex) {
  Array array{"", {blas::Number::kFp64, is_complex}, memory.numbers.size() * sizeof(double)};
  array.axes.resize(lengths.size());
  std::vector<size_t> nesting(lengths.size());
  std::iota(nesting.rbegin(), nesting.rend(), 0);
  if (random() % 2 == 0) std::ranges::shuffle(nesting, random);
  u64 step = 1;
  for (const size_t axis : nesting) {
    if (random() % 3 == 0) ++step;
    array.axes[axis] = {lengths[axis], step};
    step *= lengths[axis];
  }
  for (u64 i = 0; i < 2 * step; ++i) memory.numbers.push_back(std::uniform_real_distribution(-1.0, 1.0)(random));
  return array;
}

void expect_definition(const Memory& memory, const Array& input, const Array& output, double sign) {
  const std::vector<Element> terms = elements_of(input);
  for (const Element& result : elements_of(output)) {
    Complex sum;
    for (const Element& term : terms) {
      if (term.position[0] != result.position[0]) continue;
      double turns = 0;
      for (size_t axis = 1; axis < input.axes.size(); ++axis)
        turns += static_cast<double>(term.position[axis] * result.position[axis]) / input.axes[axis].length;
      sum += value_of(memory, input, term) * std::polar(1.0, sign * 2 * std::numbers::pi * turns);
    }
    ASSERT_LT(std::abs(value_of(memory, output, result) - sum), 1e-11);
  }
}

TEST(Fft, AnyLayoutGivesTheDefinitionAndTouchesOnlyItsElements) {
  for (u32 seed = 0; seed < 120; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const size_t rank = seed % 3 + 1;
    const bool is_real = seed % 2 == 0, is_inverse = seed % 4 == 1;
    std::vector<u64> lengths{random() % 3 + 1};
    while (lengths.size() <= rank) lengths.push_back(random() % std::array{130, 10, 4}[rank - 1] + 1);
    std::vector<u64> frequencies = lengths;
    if (is_real) frequencies.back() = lengths.back() / 2 + 1;
    Memory memory;
    const Array signal = place(random, memory, lengths, !is_real), spectrum = place(random, memory, frequencies, true);
    memory.run(transform(signal, spectrum, is_inverse));
    EXPECT_EQ(memory.read, numbers_of(signal));
    EXPECT_EQ(memory.written, numbers_of(spectrum));
    expect_definition(memory, signal, spectrum, is_inverse ? 1 : -1);

    const Array back = place(random, memory, lengths, !is_real);
    memory.run(transform(spectrum, back, !is_inverse));
    const std::vector<Element> before = elements_of(signal), after = elements_of(back);
    const double points = static_cast<double>(before.size()) / lengths[0];
    for (size_t i = 0; i < before.size(); ++i)
      ASSERT_LT(std::abs(value_of(memory, back, after[i]) / points - value_of(memory, signal, before[i])), 1e-13);
  }
}

TEST(Fft, MembersThatOverlapInPlaceAreOnePart) {
  constexpr u64 kBatch = 1 << 16;
  const blas::Type real{blas::Number::kFp64}, complex{blas::Number::kFp64, true};
  EXPECT_EQ(
      transform({"", real, 0, {{kBatch, 1}, {8, kBatch}}}, {"", complex, 0, {{kBatch, 1}, {5, kBatch}}}, false).parts,
      1);
  EXPECT_GT(transform({"", real, 0, {{kBatch, 10}, {8, 1}}}, {"", complex, 0, {{kBatch, 5}, {5, 1}}}, false).parts, 1);
}

}  // namespace
}  // namespace wg::fft

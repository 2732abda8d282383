#include "in_program/fft/transform.h"

#include <cmath>
#include <span>

#include "in_program/fft/dft.h"

namespace wg::fft {
namespace {

using Values = std::vector<Complex>;

constexpr u64 kElementsInPart = 1 << 16;

u64 elements_of(std::span<const Axis> axes) {
  u64 elements = 1;
  for (const Axis& axis : axes) elements *= axis.length;
  return elements;
}

// Along each axis of the members up to `end`.
void transform_axes(Values& values, std::span<const Axis> axes, size_t end, bool is_inverse) {
  for (size_t axis = 1; axis < end; ++axis) {
    const u64 length = axes[axis].length, step = elements_of(axes.subspan(axis + 1));
    if (length == 1) continue;
    Dft dft(length, is_inverse);
    for (u64 block = 0; block < values.size(); block += length * step) {
      for (u64 line = 0; line < step; ++line) dft.apply(&values[block + line], step);
    }
  }
}

Values half_spectra(Values signals, u64 length) {
  const u64 kept = length / 2 + 1, rows = signals.size() / length;
  Dft dft(length, false);
  for (u64 row = 0; row < rows; ++row) {
    Complex* const line = &signals[row * length];
    dft.apply(line, 1);
    // These frequencies of a real signal are real.
    line[0].imag(0);
    if (length % 2 == 0) line[length / 2].imag(0);
    std::memmove(&signals[row * kept], line, kept * sizeof *line);
  }
  signals.resize(rows * kept);
  return signals;
}

// The imaginary parts that a Hermitian spectrum cannot have are ignored.
Values real_signals(const Values& spectra, u64 length) {
  const u64 kept = length / 2 + 1, rows = spectra.size() / kept;
  Values signals(rows * length);
  Dft dft(length, true);
  for (u64 row = 0; row < rows; ++row) {
    Complex* const line = &signals[row * length];
    for (u64 k = 0; k < kept; ++k) {
      const Complex value = spectra[row * kept + k];
      const u64 mirror = (length - k) % length;
      line[mirror] = std::conj(value);
      line[k] = k == mirror ? value.real() : value;
    }
    dft.apply(line, 1);
  }
  return signals;
}

void run(hooks::StandInMemory& memory, const Array& input, const Array& output, bool is_inverse) {
  Values values = input.load(memory);
  const size_t rank = input.axes.size() - 1;
  if (!input.type.is_complex) {
    values = half_spectra(std::move(values), input.axes.back().length);
    transform_axes(values, output.axes, rank, false);
  } else if (!output.type.is_complex) {
    transform_axes(values, input.axes, rank, true);
    values = real_signals(values, output.axes.back().length);
  } else {
    transform_axes(values, input.axes, rank + 1, is_inverse);
  }
  output.store(memory, values);
}

// In place, one member's result may lie where another's input does.
bool are_members_independent(const Array& input, const Array& output) {
  if (input.address != output.address || (input.type == output.type && input.axes == output.axes)) return true;
  const u64 distance = input.axes[0].step * input.type.bytes();
  return distance == output.axes[0].step * output.type.bytes() &&
         distance >= std::max(input.member_bytes(), output.member_bytes());
}

}  // namespace

blas::Job transform(const Array& input, const Array& output, bool is_inverse) {
  const Array& signal = output.type.is_complex ? input : output;
  const u64 batch = signal.axes[0].length, points = elements_of(signal.axes) / batch;
  const u64 at_once = are_members_independent(input, output) ? std::max<u64>(kElementsInPart / points, 1) : batch;
  const auto bytes_of = [](const Array& array) {
    return static_cast<double>(elements_of(array.axes)) * array.type.bytes();
  };
  // By convention, a complex transform counts as 5 n log2(n) operations, and a real one as half of that.
  const double operations = 2.5 * signal.type.parts() * static_cast<double>(batch * points) * std::log2(points);
  return {.parts = static_cast<i64>((batch + at_once - 1) / at_once),
          .run =
              [=](const blas::Member& member, i64 part) {
                const u64 first = static_cast<u64>(part) * at_once, count = std::min(at_once, batch - first);
                run(member.memory(), input.members(first, count), output.members(first, count), is_inverse);
              },
          .multiply_adds = operations / 2,
          .bytes = bytes_of(input) + bytes_of(output),
          // No transform uses the tensor cores, whose rate is that of the 16-bit types.
          .type = {signal.type.number == blas::Number::kFp64 ? blas::Number::kFp64 : blas::Number::kFp32}};
}

}  // namespace wg::fft

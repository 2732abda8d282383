// The calls that fill device memory from a generator.
#include <cmath>

#include "in_program/api/curand/generator.h"
#include "in_program/api/curand/normal.h"
#include "in_program/api/libraries/work.h"

namespace wg::api::curand {
namespace {

template <class Element>
constexpr Type kTypeOf = std::is_integral_v<Element> ? (sizeof(Element) == 8 ? kInt64 : kInt32)
                                                     : (sizeof(Element) == 8 ? kDouble : kSingle);

// `fill(host, to, count)` is the same call of the host generator. The card stores `at_once` elements together.
template <class Element, class Fill>
void draw(Generator& generator, Element* output, u64 count, Fill fill, u32 at_once = 1) {
  if (count % generator.dimensions != 0) {
    refuse(CURAND_STATUS_LENGTH_NOT_MULTIPLE,
           text("{} numbers are no multiple of its {} dimensions", count, generator.dimensions));
  }
  if (count == 0) return;
  generator.prepare();
  // No allocation is so large, so a size that would overflow still faults.
  const u64 bytes = std::min(count, u64{1} << 56) * sizeof(Element);
  const hooks::Lines lines{.operand = "outputPtr",
                           .written = true,
                           .address = address_of(output),
                           .bytes = bytes,
                           .alignment = at_once * kTypeOf<Element>.bytes(),
                           .type = kTypeOf<Element>.name()};
  const Sequence::Step step{
      [=](curandGenerator_t host, void* to) { return fill(host, static_cast<Element*>(to), count); }, bytes};
  // A pseudorandom generator's state is in device memory, where a graph's replay moves it on. A quasirandom one's
  // position is an argument of its kernel, so each replay gives the same numbers.
  const auto kept =
      generator.is_quasirandom() && generator.is_captured() ? std::make_shared<std::vector<u8>>() : nullptr;
  const u64 number = generator.sequence->add(step);
  const auto run = [=, sequence = generator.sequence](const blas::Member& member, i64 /*part*/) {
    sequence->deliver(number, step, member.memory().reach(lines), kept.get());
  };
  queue(blas::Job{.run = run, .bytes = static_cast<double>(bytes)}, generator.stream);
}

void bits(curandGenerator_t handle, unsigned* output, u64 count) {
  Generator& generator = generator_at(handle);
  require_supported(count == 0 || !generator.has_64_bits(), "this generator makes 64 bits at a time");
  draw(generator, output, count, WG_REAL_CURAND(curandGenerate));
}

void long_bits(curandGenerator_t handle, unsigned long long* output, u64 count) {
  Generator& generator = generator_at(handle);
  require_supported(count == 0 || generator.has_64_bits(), "this generator makes 32 bits at a time");
  draw(generator, output, count, WG_REAL_CURAND(curandGenerateLongLong));
}

void uniform(curandGenerator_t handle, float* output, u64 count) {
  draw(generator_at(handle), output, count, WG_REAL_CURAND(curandGenerateUniform));
}

void uniform_double(curandGenerator_t handle, double* output, u64 count) {
  draw(generator_at(handle), output, count, WG_REAL_CURAND(curandGenerateUniformDouble));
}

// Philox makes four numbers at a time, and keeps those that are left over.
template <class Real, class Fill>
void draw_normal(Generator& generator, Real* output, u64 count, Fill fill) {
  const bool stores_pairs = generator.has_box_muller() && generator.type != CURAND_RNG_PSEUDO_PHILOX4_32_10;
  if (stores_pairs && count % 2 != 0)
    refuse(CURAND_STATUS_LENGTH_NOT_MULTIPLE, "this generator makes normal numbers in pairs, and the count is odd");
  draw(generator, output, count, fill, stores_pairs ? 2 : 1);
}

template <bool kIsLogarithm>
void normal(curandGenerator_t handle, float* output, u64 count, float mean, float deviation) {
  Generator& generator = generator_at(handle);
  const auto fill = WG_REAL_CURAND(curandGenerateNormal);
  const bool has_angles = generator.has_box_muller();
  draw_normal(generator, output, count, [=](curandGenerator_t host, float* to, u64 n) {
    const curandStatus_t status = fill(host, to, n, 0, 1);
    if (has_angles) redo_with_card_angles({to, n});
    for (float& value : std::span(to, n)) {
      value = std::fma(value, deviation, mean);
      if (kIsLogarithm) value = std::exp(value);
    }
    return status;
  });
}

void log_normal_double(curandGenerator_t handle, double* output, u64 count, double mean, double deviation) {
  const auto fill = WG_REAL_CURAND(curandGenerateLogNormalDouble);
  draw_normal(generator_at(handle), output, count,
              [=](curandGenerator_t host, double* to, u64 n) { return fill(host, to, n, mean, deviation); });
}

void normal_double(curandGenerator_t handle, double* output, u64 count, double mean, double deviation) {
  Generator& generator = generator_at(handle);
  // MTGP32's host generator makes them in single precision, but its log-normal numbers in double, as the card does
  // both.
  const bool is_indirect = generator.type == CURAND_RNG_PSEUDO_MTGP32;
  const auto fill =
      is_indirect ? WG_REAL_CURAND(curandGenerateLogNormalDouble) : WG_REAL_CURAND(curandGenerateNormalDouble);
  draw_normal(generator, output, count, [=](curandGenerator_t host, double* to, u64 n) {
    const curandStatus_t status = fill(host, to, n, 0, 1);
    for (double& value : std::span(to, n)) value = std::fma(is_indirect ? std::log(value) : value, deviation, mean);
    return status;
  });
}

void poisson(curandGenerator_t handle, unsigned* output, u64 count, double lambda) {
  Generator& generator = generator_at(handle);
  if (count != 0) check_lambda(lambda);
  const auto fill = WG_REAL_CURAND(curandGeneratePoisson);
  draw(generator, output, count,
       [=](curandGenerator_t host, unsigned* to, u64 n) { return fill(host, to, n, lambda); });
}

}  // namespace

WG_LIBRARY(curandGenerate, bits);
WG_LIBRARY(curandGenerateLongLong, long_bits);
WG_LIBRARY(curandGenerateUniform, uniform);
WG_LIBRARY(curandGenerateUniformDouble, uniform_double);
WG_LIBRARY(curandGenerateNormal, normal<false>);
WG_LIBRARY(curandGenerateNormalDouble, normal_double);
WG_LIBRARY(curandGenerateLogNormal, normal<true>);
WG_LIBRARY(curandGenerateLogNormalDouble, log_normal_double);
WG_LIBRARY(curandGeneratePoisson, poisson);

}  // namespace wg::api::curand

// The tables in device memory from which a kernel's curand_discrete draws Poisson numbers.
#include "in_program/api/curand/generator.h"
// It needs the types of curand.h.
#include <curand_discrete.h>

#include <cmath>
#include <set>

#include "in_program/api/libraries/device_memory.h"
#include "in_program/api/transfers.h"

namespace wg::api::curand {
namespace {

// From here on, the card takes a normal distribution.
constexpr double kLeastNormalLambda = 2000;

// Marsaglia's square histogram. A uniform number in column j gives j if it is below `limits[j]`, and else `aliases[j]`.
struct Histogram {
  u32 shift = 0;
  std::vector<double> limits;
  std::vector<u32> aliases;
};

// Every count whose probability a double can hold.
std::vector<double> probabilities(double lambda, u32& first) {
  std::vector<double> all;
  for (u32 k = 0;; ++k) {
    int sign = 0;
    const double probability = std::exp(k * std::log(lambda) - lambda - lgamma_r(k + 1.0, &sign));
    if (probability > 0)
      all.push_back(probability);
    else if (all.empty())
      first = k + 1;
    else
      return all;
  }
}

// As in the card's tables, the columns that fall short are filled in rounds, each from the last that has too much.
Histogram histogram_of(double lambda) {
  Histogram histogram;
  std::vector<double> mass = probabilities(lambda, histogram.shift);
  const double even = 1.0 / static_cast<double>(mass.size());
  std::vector<u32> donors;
  for (u32 column = 0; column < mass.size(); ++column) {
    histogram.limits.push_back((column + 1) * even);
    histogram.aliases.push_back(column);
    if (mass[column] > even) donors.push_back(column);
  }
  for (bool has_moved = true; std::exchange(has_moved, false);) {
    for (u32 column = 0; column < mass.size() && !donors.empty(); ++column) {
      if (mass[column] >= even) continue;
      const u32 donor = histogram.aliases[column] = donors.back();
      histogram.limits[column] = column * even + mass[column];
      mass[donor] -= even - std::exchange(mass[column], even);
      if (mass[donor] <= even) donors.pop_back();
      has_moved = true;
    }
  }
  return histogram;
}

// One allocation holds this, then the limits, then the aliases.
struct Head {
  curandDiscreteDistribution_st distribution;
  curandDistributionM2Shift_st range;
  curandHistogramM2_st columns;
};

std::set<void*>& distributions() {
  static auto* const all = new std::set<void*>;
  return *all;
}

void upload(void* to, const void* from, u64 bytes) {
  submit(copy_of(region_at(to), region_at(from), {bytes}, {}), kBlocking);
}

void create_distribution(double lambda, curandDiscreteDistribution_t* result) {
  if (result == nullptr) refuse(CURAND_STATUS_NOT_INITIALIZED, "the place for the distribution is null");
  check_lambda(lambda);
  const bool is_normal = lambda >= kLeastNormalLambda;
  const Histogram histogram = is_normal ? Histogram() : histogram_of(lambda);
  const auto length = static_cast<u32>(histogram.limits.size());
  auto* const place = static_cast<Head*>(allocate_on_device(sizeof(Head) + length * (sizeof(double) + sizeof(u32))));
  auto* const limits = reinterpret_cast<double*>(place + 1);
  auto* const aliases = reinterpret_cast<u32*>(limits + length);
  Head head{{.M2 = &place->range, .method = CURAND_M2},
            {.histogram = &place->columns, .shift = histogram.shift, .length = length},
            {.V = limits, .K = aliases}};
  if (is_normal) head = {{.stddev = std::sqrt(lambda), .mean = lambda, .method = CURAND_DISCRETE_GAUSS}};
  upload(place, &head, sizeof head);
  upload(limits, histogram.limits.data(), length * sizeof(double));
  upload(aliases, histogram.aliases.data(), length * sizeof(u32));
  simulator().stream(cudaStreamLegacy)->drain();
  distributions().insert(*result = &place->distribution);
}

void destroy_distribution(curandDiscreteDistribution_t distribution) {
  if (distributions().erase(distribution) == 0)
    refuse(CURAND_STATUS_NOT_INITIALIZED, "its distribution was never created, or has been destroyed");
  free_on_device(distribution);
}

}  // namespace

WG_LIBRARY(curandCreatePoissonDistribution, create_distribution);
WG_LIBRARY(curandDestroyDistribution, destroy_distribution);

}  // namespace wg::api::curand

#include "in_program/api/curand/generator.h"

#include "code/binary/closed_handles.h"
#include "in_program/api/stream_work.h"

namespace wg::api::curand {
namespace {

std::map<u64, Generator>& generators() {
  static auto* const all = new std::map<u64, Generator>;
  return *all;
}

curandRngType_t resolved(curandRngType_t type) {
  switch (type) {
    case CURAND_RNG_PSEUDO_DEFAULT: return CURAND_RNG_PSEUDO_XORWOW;
    case CURAND_RNG_QUASI_DEFAULT: return CURAND_RNG_QUASI_SOBOL32;
    case CURAND_RNG_PSEUDO_XORWOW:
    case CURAND_RNG_PSEUDO_MRG32K3A:
    case CURAND_RNG_PSEUDO_MTGP32:
    case CURAND_RNG_PSEUDO_MT19937:
    case CURAND_RNG_PSEUDO_PHILOX4_32_10:
    case CURAND_RNG_QUASI_SOBOL32:
    case CURAND_RNG_QUASI_SCRAMBLED_SOBOL32:
    case CURAND_RNG_QUASI_SOBOL64:
    case CURAND_RNG_QUASI_SCRAMBLED_SOBOL64: return type;
    case CURAND_RNG_TEST: throw not_modelled("cuRAND's generator CURAND_RNG_TEST");
    default: refuse(CURAND_STATUS_TYPE_ERROR, "there is no such type of generator");
  }
}

void create(curandGenerator_t* handle, curandRngType_t given) {
  if (handle == nullptr) refuse(CURAND_STATUS_NOT_INITIALIZED, "the place for the generator is null");
  const curandRngType_t type = resolved(given);
  simulator().hardware();
  u64 free = binary::kHandleTag;
  while (generators().contains(free)) free += 2;
  require((free & binary::kHandleTagMask) == binary::kHandleTag, cudaErrorMemoryAllocation);
  generators()[free] = {type, std::make_shared<Sequence>(type)};
  *handle = pointer_to<curandGenerator_st>(free);
}

void destroy(curandGenerator_t handle) {
  generator_at(handle);
  generators().erase(address_of(handle));
}

void set_stream(curandGenerator_t handle, cudaStream_t stream) { generator_at(handle).stream = stream; }

template <class Value>
void pass_on(Generator& generator, curandStatus_t (*set)(curandGenerator_t, Value), Value value) {
  generator.sequence->add({[=](curandGenerator_t host, void* /*to*/) { return set(host, value); }});
  generator.is_seeded = false;
}

void set_seed(curandGenerator_t handle, unsigned long long seed) {
  Generator& generator = generator_at(handle);
  require_supported(!generator.is_quasirandom(), "a quasirandom generator has no seed");
  pass_on(generator, WG_REAL_CURAND(curandSetPseudoRandomGeneratorSeed), seed);
}

void set_offset(curandGenerator_t handle, unsigned long long offset) {
  Generator& generator = generator_at(handle);
  require_supported(!generator.is_twister(), "a Mersenne twister has no offset");
  pass_on(generator, WG_REAL_CURAND(curandSetGeneratorOffset), offset);
}

bool has_ordering(const Generator& generator, curandOrdering_t ordering) {
  switch (ordering) {
    case CURAND_ORDERING_PSEUDO_BEST:
    case CURAND_ORDERING_PSEUDO_DEFAULT:
    case CURAND_ORDERING_PSEUDO_LEGACY: return !generator.is_quasirandom();
    case CURAND_ORDERING_PSEUDO_SEEDED: return generator.type == CURAND_RNG_PSEUDO_XORWOW;
    case CURAND_ORDERING_PSEUDO_DYNAMIC:
      return !generator.is_quasirandom() && generator.type != CURAND_RNG_PSEUDO_MT19937;
    case CURAND_ORDERING_QUASI_DEFAULT: return generator.is_quasirandom();
    default: return false;
  }
}

void set_ordering(curandGenerator_t handle, curandOrdering_t ordering) {
  Generator& generator = generator_at(handle);
  require_valid(has_ordering(generator, ordering), "this type of generator has no such ordering");
  if (generator.ordering == ordering) return;
  generator.ordering = ordering;
  // These depend on the GPU, and no host generator has them.
  if (ordering == CURAND_ORDERING_PSEUDO_DYNAMIC ||
      (ordering == CURAND_ORDERING_PSEUDO_BEST && generator.type == CURAND_RNG_PSEUDO_MT19937))
    ordering = CURAND_ORDERING_PSEUDO_DEFAULT;
  pass_on(generator, WG_REAL_CURAND(curandSetGeneratorOrdering), ordering);
}

void set_dimensions(curandGenerator_t handle, u32 dimensions) {
  Generator& generator = generator_at(handle);
  require_supported(generator.is_quasirandom(), "only a quasirandom generator has dimensions");
  require_valid(dimensions >= 1 && dimensions <= 20000, "the dimensions are not from 1 to 20,000");
  pass_on(generator, WG_REAL_CURAND(curandSetQuasiRandomGeneratorDimensions), dimensions);
  generator.dimensions = dimensions;
}

void generate_seeds(curandGenerator_t handle) {
  Generator& generator = generator_at(handle);
  // A twister goes on where it was, and its host generator would start again.
  if (generator.is_twister()) return generator.prepare();
  generator.is_seeded = false;
  generator.prepare();
  const auto seed = WG_REAL_CURAND(curandGenerateSeeds);
  generator.sequence->add({[=](curandGenerator_t host, void* /*to*/) { return seed(host); }});
}

}  // namespace

bool Generator::is_captured() const { return simulator().captures.find(*simulator().stream(stream)) != nullptr; }

// The card allocates a generator's state and waits for the kernel that seeds it. A new twister needs neither.
void Generator::prepare() {
  if (!is_seeded && !is_quasirandom() && (has_state || !is_twister())) {
    try {
      if (!has_state) simulator().check_unsafe_call();
    } catch (const driver::Error&) {
      refuse(CURAND_STATUS_ALLOCATION_FAILED, "a generator's first use allocates its state, which a capture forbids",
             "call curandGenerateSeeds before the capture");
    }
    uncaptured_stream(stream);
  }
  has_state = is_seeded = true;
}

Generator& generator_at(curandGenerator_t handle) {
  const auto found = generators().find(address_of(handle));
  if (found == generators().end()) refuse(CURAND_STATUS_NOT_INITIALIZED, "its generator has been destroyed");
  return found->second;
}

WG_LIBRARY(curandCreateGenerator, create);
WG_LIBRARY(curandDestroyGenerator, destroy);
WG_LIBRARY(curandSetStream, set_stream);
WG_LIBRARY(curandSetPseudoRandomGeneratorSeed, set_seed);
WG_LIBRARY(curandSetGeneratorOffset, set_offset);
WG_LIBRARY(curandSetGeneratorOrdering, set_ordering);
WG_LIBRARY(curandSetQuasiRandomGeneratorDimensions, set_dimensions);
WG_LIBRARY(curandGenerateSeeds, generate_seeds);

}  // namespace wg::api::curand

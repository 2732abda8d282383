// Each way to describe a transform comes in four calls: Plan, MakePlan, GetSize and Estimate.
#include "in_program/api/cufft/distribution.h"
#include "in_program/api/simulator.h"
#include "in_program/fft/dft.h"

namespace wg::api::cufft {
namespace {

struct Types {
  Type input, output;
};

Types types_of(cufftType type) {
  switch (type) {
    case CUFFT_C2C: return {kSingleComplex, kSingleComplex};
    case CUFFT_R2C: return {kSingle, kSingleComplex};
    case CUFFT_C2R: return {kSingleComplex, kSingle};
    case CUFFT_Z2Z: return {kDoubleComplex, kDoubleComplex};
    case CUFFT_D2Z: return {kDouble, kDoubleComplex};
    case CUFFT_Z2D: return {kDoubleComplex, kDouble};
    default: refuse(CUFFT_INVALID_TYPE, "there is no such type of transform");
  }
}

Type element_of(cudaDataType type) {
  switch (type) {
    case CUDA_R_16F: return kHalf;
    case CUDA_C_16F: return {Number::kFp16, true};
    case CUDA_R_16BF: return kBfloat;
    case CUDA_C_16BF: return {Number::kBf16, true};
    case CUDA_R_32F: return kSingle;
    case CUDA_C_32F: return kSingleComplex;
    case CUDA_R_64F: return kDouble;
    case CUDA_C_64F: return kDoubleComplex;
    default: refuse(CUFFT_INVALID_TYPE, text("it takes no data of type {}", static_cast<int>(type)));
  }
}

template <class Integer>
Shape::Side side_of(Type type, int rank, const Integer* embed, i64 stride, i64 distance) {
  if (embed == nullptr) return {type};
  require_valid(stride > 0 && distance > 0, "a stride or distance is not positive");
  Shape::Side side{type, {}, static_cast<u64>(stride), static_cast<u64>(distance)};
  side.embed.assign(embed, embed + rank);
  return side;
}

template <class Integer>
Shape shape_of(Types types, int rank, const Integer* n, i64 batch, const Integer* inembed = nullptr, i64 istride = 1,
               i64 idist = 0, const Integer* onembed = nullptr, i64 ostride = 1, i64 odist = 0) {
  require_valid(rank >= 1 && rank <= 3 && n != nullptr, "the rank is not 1, 2 or 3, or the sizes are null");
  if (n[0] < 1 || batch < 1) refuse(CUFFT_INVALID_SIZE, "a size or the batch is not positive");
  require_valid((inembed == nullptr) == (onembed == nullptr), "only one of inembed and onembed is null");
  Shape shape{{},
              static_cast<u64>(batch),
              side_of(types.input, rank, inembed, istride, idist),
              side_of(types.output, rank, onembed, ostride, odist)};
  u128 points = shape.batch;
  for (const Integer length : std::span(n, rank)) {
    // The card's library checks only the first size, and passes over any other that is not positive.
    points *= shape.lengths.emplace_back(std::max<Integer>(length, 1));
    if (points > u64{1} << 56) refuse(CUFFT_INVALID_SIZE, "no memory holds so many elements");
  }
  if (types.input.real().bytes() == 2) {
    require_supported(std::ranges::all_of(shape.lengths, [](u64 length) { return std::has_single_bit(length); }),
                      "in 16 bits, each size must be a power of two");
    require_supported(types.input.number != Number::kBf16 || context().gpu().sm >= 80,
                      "bfloat16 needs compute capability 8.0");
  }
  return shape;
}

Shape line(int nx, cufftType type, int batch) { return shape_of(types_of(type), 1, &nx, batch); }
Shape plane(int nx, int ny, cufftType type) { return shape_of(types_of(type), 2, std::array{nx, ny}.data(), 1); }
Shape volume(int nx, int ny, int nz, cufftType type) {
  return shape_of(types_of(type), 3, std::array{nx, ny, nz}.data(), 1);
}

template <class Integer>
Shape many(int rank, Integer* n, Integer* inembed, Integer istride, Integer idist, Integer* onembed, Integer ostride,
           Integer odist, cufftType type, Integer batch) {
  return shape_of<Integer>(types_of(type), rank, n, batch, inembed, istride, idist, onembed, ostride, odist);
}

// The card needs a work area for an axis that does not fit in an SM's shared memory. The stand-in only asks for one.
std::vector<u64> work_bytes_of(const Plan& plan, const Shape& shape) {
  context();
  if (!plan.gpus.empty()) return Distribution(shape, plan.gpus.size()).work_bytes();
  const auto is_long = [](u64 length) { return length > (fft::is_smooth(length, 127) ? 16384 : 4096); };
  return {std::ranges::any_of(shape.lengths, is_long) ? shape.batch * shape.member_bytes(shape.complex()) : 0};
}

void give_size(const Plan& plan, const Shape& shape, size_t* sizes) {
  require_valid(sizes != nullptr, "workSize is null");
  std::ranges::copy(work_bytes_of(plan, shape), sizes);
}

void make(Plan& plan, const Shape& shape, size_t* sizes) {
  if (plan.shape) refuse(CUFFT_INVALID_PLAN, "its handle has a plan already", "make each plan on a new handle");
  give_size(plan, shape, sizes);
  if (plan.allocates_work_area && sizes[0] != 0) {
    simulator().check_unsafe_call();
    if (sizes[0] > context().gpu().memory_bytes())
      refuse(CUFFT_INTERNAL_ERROR, "its work area is larger than the GPU's memory");
  }
  plan.has_work_area = plan.allocates_work_area;
  plan.work_bytes = work_bytes_of(plan, shape);
  plan.shape = shape;
}

template <auto kDescribe>
struct Calls;
template <class... Arguments, Shape (*kDescribe)(Arguments...)>
struct Calls<kDescribe> {
  static void plan(cufftHandle* handle, Arguments... arguments) {
    require_valid(handle != nullptr, "the place for the plan is null");
    *handle = 0;
    Plan made;
    size_t size = 0;
    make(made, kDescribe(arguments...), &size);
    plan_at(*handle = add_plan()) = made;
  }
  static void make_plan(cufftHandle handle, Arguments... arguments, size_t* sizes) {
    Plan& plan = plan_at(handle);
    make(plan, kDescribe(arguments...), sizes);
  }
  static void get_size(cufftHandle handle, Arguments... arguments, size_t* sizes) {
    const Plan& plan = plan_at(handle);
    give_size(plan, kDescribe(arguments...), sizes);
  }
  static void estimate(Arguments... arguments, size_t* size) { give_size({}, kDescribe(arguments...), size); }
};

template <auto kUse>
void with_types(cufftHandle handle, int rank, long long* n, long long* inembed, i64 istride, i64 idist,
                cudaDataType input, long long* onembed, i64 ostride, i64 odist, cudaDataType output, i64 batch,
                size_t* sizes, cudaDataType execution) {
  Plan& plan = plan_at(handle);
  const Types types{element_of(input), element_of(output)};
  if (types.input.number != types.output.number || types.input.number != element_of(execution).number)
    refuse(CUFFT_INVALID_TYPE, "its input, output and execution differ in precision");
  if (!types.input.is_complex && !types.output.is_complex)
    refuse(CUFFT_INVALID_TYPE, "its input and output are both real");
  kUse(plan, shape_of<long long>(types, rank, n, batch, inembed, istride, idist, onembed, ostride, odist), sizes);
}

}  // namespace

#define WG_PLANNERS(suffix, describe)                            \
  WG_LIBRARY(cufftPlan##suffix, Calls<describe>::plan);          \
  WG_LIBRARY(cufftMakePlan##suffix, Calls<describe>::make_plan); \
  WG_LIBRARY(cufftGetSize##suffix, Calls<describe>::get_size);   \
  WG_LIBRARY(cufftEstimate##suffix, Calls<describe>::estimate)

WG_PLANNERS(1d, line);
WG_PLANNERS(2d, plane);
WG_PLANNERS(3d, volume);
WG_PLANNERS(Many, many<int>);
WG_LIBRARY(cufftMakePlanMany64, Calls<many<long long>>::make_plan);
WG_LIBRARY(cufftGetSizeMany64, Calls<many<long long>>::get_size);
WG_LIBRARY(cufftXtMakePlanMany, with_types<make>);
WG_LIBRARY(cufftXtGetSizeMany, with_types<give_size>);

}  // namespace wg::api::cufft

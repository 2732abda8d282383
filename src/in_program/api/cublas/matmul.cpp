// cuBLASLt's product, with its epilogues and scales, its one algorithm, and its transform.
#include "in_program/api/cublas/descriptors.h"
#include "in_program/api/cublas/precision.h"
#include "in_program/api/cublas/product_rules.h"
#include "in_program/api/cublas/routine.h"
#include "in_program/api/simulator.h"
#include "in_program/blas/elementwise.h"
#include "in_program/blas/product.h"

namespace wg::api::cublas {
namespace {

using blas::BlockScale;
using blas::Epilogue;
using blas::Product;
using Activation = Epilogue::Activation;
using Summed = Epilogue::Summed;

constexpr i64 kScaleBlock = 128;

Type type_numbered(i32 type) { return type_of(static_cast<cudaDataType>(type)); }

bool holds_fp4(const void* layout) { return described<Layout>(layout).type == CUDA_R_4F_E2M1; }

Operand operand_of(std::string_view name, const void* first, const void* opaque, i32 operation = CUBLAS_OP_N) {
  const Layout& layout = described<Layout>(opaque);
  if (layout.order > CUBLASLT_ORDER_ROW || layout.plane_offset != 0)
    throw not_modelled(text("a tiled or planar layout in {}", called().name()));
  const cublasOperation_t order = layout.order == CUBLASLT_ORDER_ROW ? CUBLAS_OP_T : CUBLAS_OP_N;
  Operand operand = matrix(name, first, layout.rows, layout.columns, layout.leading, order, type_numbered(layout.type));
  operand.batch_step = layout.batch_stride;
  operand.is_listed = layout.batch_mode == CUBLASLT_BATCH_MODE_POINTER_ARRAY;
  return applied(static_cast<cublasOperation_t>(operation), operand);
}

// FP4 follows the rules of E4M3, and some more.
Operand factor_of(std::string_view name, const void* first, const void* opaque, i32 operation) {
  Layout layout = described<Layout>(opaque);
  if (holds_fp4(opaque)) layout.type = CUDA_R_8F_E4M3;
  return operand_of(name, first, &layout, operation);
}

bool has_shape(const Operand& operand, i64 rows, i64 columns) {
  return operand.rows() == rows && operand.columns() == columns;
}

i64 batch_of_layouts(std::initializer_list<const void*> layouts) {
  const i64 batch = described<Layout>(*layouts.begin()).batch;
  for (const void* layout : layouts)
    require_valid(layout == nullptr || described<Layout>(layout).batch == batch, "the layouts' batch counts differ");
  check_sizes({batch});
  return batch;
}

std::optional<Operand> single_at(std::string_view name, const void* pointer) {
  return pointer == nullptr ? std::nullopt : std::optional(Operand::vector(name, kSingle, pointer, 1));
}

// For A, or for B transposed: `outer` rows, and `inner` columns that are summed over.
std::optional<BlockScale> scale_of(std::string_view name, const Scaling& scaling, i64 outer, i64 inner) {
  if (scaling.factors == nullptr) return std::nullopt;
  const auto blocks = [](i64 length) { return static_cast<i64>(divide_up(static_cast<u64>(length), kScaleBlock)); };
  const auto factors = [&](i64 rows, i64 columns, i64 step) {
    return Operand::matrix(name, kSingle, scaling.factors, rows, columns, step);
  };
  switch (scaling.mode) {
    case CUBLASLT_MATMUL_MATRIX_SCALE_SCALAR_32F: return BlockScale{factors(1, 1, 1)};
    case CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F: return BlockScale{factors(outer, 1, outer), 1};
    case CUBLASLT_MATMUL_MATRIX_SCALE_VEC128_32F:
      return BlockScale{factors(outer, blocks(inner), outer), 1, kScaleBlock};
    case CUBLASLT_MATMUL_MATRIX_SCALE_BLK128x128_32F:
      return BlockScale{factors(blocks(inner), blocks(outer), (blocks(inner) + 3) / 4 * 4).transposed(), kScaleBlock,
                        kScaleBlock};
    default: return std::nullopt;  // Those by blocks of 16 and 32 are Microscales.
  }
}

// One product, as its descriptors give it. Making one checks all that does not depend on its pointers.
class Plan {
 public:
  struct Matrices {
    const void *a, *b, *c, *d;
  };

  Plan(const void* descriptor, const Matrices& layouts, const Matrices& data = {})
      : matmul_(described<Matmul>(descriptor)),
        product_{.a = factor_of("A", data.a, layouts.a, matmul_.on_a),
                 .b = factor_of("B", data.b, layouts.b, matmul_.on_b),
                 .c = operand_of("C", data.c, layouts.c),
                 .d = operand_of("D", data.d, layouts.d),
                 .batch = batch_of_layouts({layouts.a, layouts.b, layouts.c, layouts.d})},
        m_(product_.d.rows()),
        n_(product_.d.columns()),
        k_(product_.a.columns()) {
    require_valid(has_shape(product_.a, m_, k_) && has_shape(product_.b, k_, n_) && has_shape(product_.c, m_, n_),
                  "the shapes of A, B, C and D do not fit each other");
    require_valid(product_.c.is_transposed == product_.d.is_transposed, "C and D must be in one order");
    require_supported(matmul_.on_c == CUBLAS_OP_N && matmul_.fill == CUBLAS_FILL_MODE_FULL,
                      "C must be whole, and not transposed");
    const u32 sm = context().gpu().sm;
    require_supported(holds_fp4(layouts.a) == holds_fp4(layouts.b), "if one of A and B is FP4, both must be");
    if (holds_fp4(layouts.a) || matmul_.a_scale.mode == CUBLASLT_MATMUL_MATRIX_SCALE_VEC32_UE8M0) {
      using enum blas::Microscales::Format;
      product_.microscales = {holds_fp4(layouts.a) ? kNvfp4 : kMxfp8, matmul_.a_scale.factors, matmul_.b_scale.factors};
    }
    check_types(matmul_, product_);
    plan_epilogue();
    check_epilogue(matmul_, product_);
    check_scales(matmul_, product_, sm);
    check_layouts(matmul_, product_, sm);
    if (is_fp8(product_.a.type)) plan_scales();
  }

  // With a result of 32-bit integers, only the product itself minds the alignments.
  void check_against(const Preference& preference) const {
    const auto [a, b, c, d] = preference.alignments;
    if (product_.d.type != kInt32) check_alignments(product_, {a, b, c, d});
    check_workspace(product_, preference.workspace_bytes);
  }

  void run(const void* alpha, const void* beta, u64 workspace_bytes, cudaStream_t stream) {
    if (m_ == 0 || n_ == 0) return;
    const Epilogue& epilogue = product_.epilogue;
    require_valid(matmul_.bias != nullptr || !(epilogue.bias || epilogue.sums),
                  "the epilogue needs a bias, and its pointer is null");
    require_valid(matmul_.bias == nullptr || epilogue.bias || epilogue.sums,
                  "a bias is given, and the epilogue has none");
    require_supported(matmul_.aux == nullptr || epilogue.aux || epilogue.activation == Activation::kNone,
                      "an auxiliary matrix is given, and the activation has none");
    require_valid(matmul_.aux != nullptr || !epilogue.aux,
                  "the epilogue needs an auxiliary matrix, and its pointer is null");
    const auto on_device = [&](std::string_view name, const void* first, i64 length) {
      if (first == nullptr) refuse(CUBLAS_STATUS_INVALID_VALUE, text("{} is null", name));
      return Operand::vector(name, scalar_, first, length);
    };
    const i32 mode = matmul_.pointer_mode;
    require_valid(static_cast<u32>(mode) <= CUBLASLT_POINTER_MODE_ALPHA_DEVICE_VECTOR_BETA_HOST,
                  "there is no such pointer mode");
    const i64 length = mode == CUBLASLT_POINTER_MODE_DEVICE ? 1 : m_;
    product_.alpha =
        mode == CUBLASLT_POINTER_MODE_HOST ? host_scalar("alpha", alpha, scalar_) : on_device("alpha", alpha, length);
    if (mode == CUBLASLT_POINTER_MODE_ALPHA_DEVICE_VECTOR_BETA_HOST) product_.alpha.batch_step = matmul_.alpha_stride;
    product_.beta = mode == CUBLASLT_POINTER_MODE_ALPHA_DEVICE_VECTOR_BETA_ZERO ? Operand::constant(0)
                    : mode == CUBLASLT_POINTER_MODE_DEVICE || mode == CUBLASLT_POINTER_MODE_DEVICE_VECTOR
                        ? on_device("beta", beta, length)
                        : host_scalar("beta", beta, scalar_);
    check_addresses();
    check_workspace(product_, workspace_bytes);
    product_.arithmetic.accumulates_fast = matmul_.accumulates_fast != 0;
    queue_product(std::move(product_), static_cast<cublasComputeType_t>(matmul_.compute_type), stream);
  }

 private:
  // C is not read if beta is 0.
  void check_addresses() const {
    const auto& beta = product_.beta.host_bytes;
    const bool reads_c = beta == nullptr || std::ranges::any_of(*beta, std::identity());
    check_alignments(product_,
                     {product_.a.address, product_.b.address, reads_c ? product_.c.address : 0, product_.d.address});
    for (const Scaling& scaling : {matmul_.a_scale, matmul_.b_scale}) {
      require_supported(
          scaling.mode == CUBLASLT_MATMUL_MATRIX_SCALE_SCALAR_32F || address_of(scaling.factors) % 16 == 0,
          "scales by row or by blocks must be aligned to 16 bytes");
    }
  }

  void plan_scales() {
    product_.a_scale = scale_of("A's scale", matmul_.a_scale, m_, k_);
    if (const std::optional<BlockScale> scale = scale_of("B's scale", matmul_.b_scale, n_, k_))
      product_.b_scale = BlockScale{scale->factors.transposed(), scale->columns, scale->rows};
    if (matmul_.d_scale.mode != CUBLASLT_MATMUL_MATRIX_SCALE_SCALAR_32F || matmul_.d_out_scale.factors != nullptr)
      throw not_modelled(text("scaling D by blocks in {}", called().name()));
    if (product_.microscales && (product_.a.is_listed || is_fp8(product_.d.type)))
      throw not_modelled(
          text("scaling by blocks of 16 or 32 with a D of FP8 or arrays of pointers in {}", called().name()));
    if (const std::optional<Operand> factor = single_at("C's scale", matmul_.c_scale.factors))
      product_.c_scale = BlockScale{*factor};
    product_.epilogue.d_scale = single_at("D's scale", matmul_.d_scale.factors);
    product_.epilogue.d_largest = single_at("D's amax", matmul_.d_largest);
  }

  Type bias_type() const {
    return matmul_.bias_type == kInferred ? bias_type_of(product_) : type_numbered(matmul_.bias_type);
  }

  Operand aux_for(Activation activation) const {
    const bool is_mask = activation == Activation::kRelu || activation == Activation::kReluGradient;
    const Type type = matmul_.aux_type == kInferred ? product_.d.type : type_numbered(matmul_.aux_type);
    const i64 elements = type.bytes() < 4 ? 8 : 4;
    const i64 unit = is_mask ? 128 : elements, leading = matmul_.aux_leading, stride = matmul_.aux_stride;
    if (leading < m_ || leading % unit != 0 || stride % unit != 0) {
      refuse(CUBLAS_STATUS_INVALID_VALUE, text("the auxiliary matrix needs a leading dimension of at least {}, and "
                                               "that and its stride must be multiples of {}",
                                               m_, unit));
    }
    if (is_mask)
      return Operand::matrix("the ReLU mask", {Number::kUint8}, matmul_.aux, (m_ + 7) / 8, n_, leading / 8)
          .strided(stride / 8);
    return Operand::matrix("the auxiliary matrix", type, matmul_.aux, m_, n_, leading).strided(stride);
  }

  void plan_epilogue() {
    struct Form {
      i32 code;
      Activation activation;
      Summed summed = Summed::kNothing;
    };
    constexpr i32 kAux = CUBLASLT_EPILOGUE_RELU_AUX & ~CUBLASLT_EPILOGUE_RELU;
    static constexpr auto kForms = std::to_array<Form>({
        {CUBLASLT_EPILOGUE_BIAS, Activation::kNone},
        {CUBLASLT_EPILOGUE_RELU, Activation::kRelu},
        {CUBLASLT_EPILOGUE_RELU_BIAS, Activation::kRelu},
        {CUBLASLT_EPILOGUE_RELU_AUX, Activation::kRelu},
        {CUBLASLT_EPILOGUE_RELU_AUX_BIAS, Activation::kRelu},
        {CUBLASLT_EPILOGUE_GELU, Activation::kGelu},
        {CUBLASLT_EPILOGUE_GELU_BIAS, Activation::kGelu},
        {CUBLASLT_EPILOGUE_GELU_AUX, Activation::kGelu},
        {CUBLASLT_EPILOGUE_GELU_AUX_BIAS, Activation::kGelu},
        {CUBLASLT_EPILOGUE_DRELU, Activation::kReluGradient},
        {CUBLASLT_EPILOGUE_DRELU_BGRAD, Activation::kReluGradient, Summed::kD},
        {CUBLASLT_EPILOGUE_DGELU, Activation::kGeluGradient},
        {CUBLASLT_EPILOGUE_DGELU_BGRAD, Activation::kGeluGradient, Summed::kD},
        {CUBLASLT_EPILOGUE_BGRADA, Activation::kNone, Summed::kA},
        {CUBLASLT_EPILOGUE_BGRADB, Activation::kNone, Summed::kB},
    });
    const i32 code = matmul_.epilogue;
    if (code == CUBLASLT_EPILOGUE_DEFAULT) return;
    const Form* form = std::ranges::find(kForms, code, &Form::code);
    require_valid(form != kForms.end(), "there is no such epilogue");
    Epilogue& epilogue = product_.epilogue;
    epilogue.activation = form->activation;
    epilogue.summed = form->summed;
    if ((code & CUBLASLT_EPILOGUE_BIAS) != 0 || form->summed != Summed::kNothing) {
      (form->summed == Summed::kNothing ? epilogue.bias : epilogue.sums) =
          Operand::vector("the bias", bias_type(), matmul_.bias, form->summed == Summed::kB ? n_ : m_)
              .strided(matmul_.bias_stride);
    }
    if ((code & kAux) == 0) return;
    epilogue.aux = aux_for(form->activation);
    if (!is_fp8(epilogue.aux->type)) return;
    epilogue.aux_scale = single_at("the auxiliary matrix's scale", matmul_.aux_scale.factors);
    epilogue.aux_largest = single_at("the auxiliary matrix's amax", matmul_.aux_largest);
  }

  Matmul matmul_;
  Product product_;
  i64 m_, n_, k_;
  Type scalar_ = type_numbered(matmul_.scale_type);
};

void matmul(cublasLtHandle_t handle, const void* descriptor, const void* alpha, const void* a, const void* a_layout,
            const void* b, const void* b_layout, const void* beta, const void* c, const void* c_layout, void* d,
            const void* d_layout, const void* /*algorithm*/, void* workspace, size_t workspace_bytes,
            cudaStream_t stream) {
  library_at(handle);
  require_valid(workspace != nullptr || workspace_bytes == 0, "the workspace is null, and its size is not 0");
  require_valid(workspace_bytes == 0 || address_of(workspace) % 256 == 0, "the workspace must be aligned to 256 bytes");
  Plan(descriptor, {a_layout, b_layout, c_layout != nullptr ? c_layout : d_layout, d_layout}, {a, b, c, d})
      .run(alpha, beta, workspace_bytes, stream);
}

void check_algorithm(cublasLtHandle_t handle, const void* descriptor, const void* a, const void* b, const void* c,
                     const void* d, const void* algorithm, cublasLtMatmulHeuristicResult_t* result) {
  library_at(handle);
  described<Algorithm>(algorithm);
  const Plan plan(descriptor, {a, b, c != nullptr ? c : d, d});
  out(result) = {.algo = out(result).algo, .state = CUBLAS_STATUS_SUCCESS, .wavesCount = 1};
}

void make_algorithm(cublasLtMatmulAlgo_t& opaque) {
  static_assert(sizeof(Algorithm) <= sizeof opaque);
  new (&(opaque = {})) Algorithm;
}

void suggest_algorithms(cublasLtHandle_t handle, const void* descriptor, const void* a, const void* b, const void* c,
                        const void* d, const void* preference, int wanted, cublasLtMatmulHeuristicResult_t* results,
                        int* count) {
  const Preference& wishes = described<Preference>(preference);
  require_valid(wanted > 0, "it is asked for no algorithm");
  out(count) = 0;
  make_algorithm(out(results).algo);
  check_algorithm(handle, descriptor, a, b, c, d, &results->algo, results);
  Plan(descriptor, {a, b, c != nullptr ? c : d, d}).check_against(wishes);
  *count = 1;
}

void list_algorithms(cublasLtHandle_t handle, cublasComputeType_t /*compute*/, cudaDataType /*scale*/,
                     cudaDataType /*a*/, cudaDataType /*b*/, cudaDataType /*c*/, cudaDataType /*d*/, int wanted,
                     int* ids, int* count) {
  library_at(handle);
  require_valid(wanted > 0, "it is asked for no algorithm");
  out(ids) = Algorithm{}.id;
  out(count) = 1;
}

// A program may have kept the number of a real algorithm.
void initialise_algorithm(cublasLtHandle_t handle, cublasComputeType_t /*compute*/, cudaDataType /*scale*/,
                          cudaDataType /*a*/, cudaDataType /*b*/, cudaDataType /*c*/, cudaDataType /*d*/, int id,
                          cublasLtMatmulAlgo_t* algorithm) {
  library_at(handle);
  require_valid(id >= 0, "there is no such algorithm");
  make_algorithm(out(algorithm));
  described<Algorithm>(algorithm).id = id;
}

// Only FP32 is converted, to and from 16 bits. Those, and integers, may also be scaled in single precision.
bool can_transform(Type from, Type to, Type scalar) {
  const auto is_short = [](Type type) { return type == kHalf || type == kBfloat; };
  if (from != to) return scalar == kSingle && (from == kSingle ? is_short(to) : is_short(from) && to == kSingle);
  if (from == kInt8 || from == kInt32) return scalar == kSingle || scalar == kInt32;
  return from.number <= Number::kBf16 && (scalar == from || (is_short(from) && scalar == kSingle));
}

void transform(cublasLtHandle_t handle, const void* descriptor, const void* alpha, const void* a, const void* a_layout,
               const void* beta, const void* b, const void* b_layout, void* c, const void* c_layout,
               cudaStream_t stream) {
  library_at(handle);
  const Transform& how = described<Transform>(descriptor);
  const Type scalar = type_numbered(how.scale_type);
  const Operand sum = operand_of("C", c, c_layout);
  std::vector<blas::Scaled> terms;
  const auto add_term = [&](std::string_view factor_name, const void* factor, const Operand& operand) {
    require_valid(has_shape(operand, sum.rows(), sum.columns()), "the shapes of A, B and C do not fit each other");
    require_supported(can_transform(operand.type, sum.type, scalar), "there is no transform with these types");
    require_supported(a_layout == nullptr || operand.type == operand_of("A", a, a_layout).type, "B must have A's type");
    terms.push_back({how.pointer_mode == CUBLASLT_POINTER_MODE_HOST ? host_scalar(factor_name, factor, scalar)
                                                                    : Operand::vector(factor_name, scalar, factor, 1),
                     operand});
  };
  if (how.pointer_mode > CUBLASLT_POINTER_MODE_DEVICE)
    throw not_modelled(text("a vector of factors in {}", called().name()));
  if (a_layout != nullptr) add_term("alpha", alpha, operand_of("A", a, a_layout, how.on_a));
  if (b_layout != nullptr) add_term("beta", beta, operand_of("B", b, b_layout, how.on_b));
  queue(blas::add(terms, sum, batch_of_layouts({c_layout, a_layout, b_layout})), stream);
}

}  // namespace

WG_LIBRARY(cublasLtMatmul, matmul);
WG_LIBRARY(cublasLtMatmulAlgoGetHeuristic, suggest_algorithms);
WG_LIBRARY(cublasLtMatmulAlgoCheck, check_algorithm);
WG_LIBRARY(cublasLtMatmulAlgoGetIds, list_algorithms);
WG_LIBRARY(cublasLtMatmulAlgoInit, initialise_algorithm);
WG_LIBRARY(cublasLtMatrixTransform, transform);

}  // namespace wg::api::cublas

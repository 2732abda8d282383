#include "in_program/api/cublas/product_rules.h"

#include "in_program/api/cublas/precision.h"
#include "in_program/api/cublas/routine.h"

namespace wg::api::cublas {
namespace {

using blas::Epilogue;
using blas::Product;
using Activation = Epilogue::Activation;
using Summed = Epilogue::Summed;

constexpr i32 kByTensor = CUBLASLT_MATMUL_MATRIX_SCALE_SCALAR_32F, kByRow = CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F;
constexpr i32 kBy32 = CUBLASLT_MATMUL_MATRIX_SCALE_VEC32_UE8M0, kBy128 = CUBLASLT_MATMUL_MATRIX_SCALE_VEC128_32F;
constexpr i32 kBySquares = CUBLASLT_MATMUL_MATRIX_SCALE_BLK128x128_32F;
constexpr i32 kBy16 = CUBLASLT_MATMUL_MATRIX_SCALE_VEC16_UE4M3;
constexpr i64 kFp8Alignment = 16, kIntegerAlignment = 4;

bool sums_integers(const Product& product) { return product.d.type == kInt32 || product.d.type == kInt8; }

// As the matrices lie in memory, whatever their orders are called.
bool is_tn(const Product& product) { return product.a.is_transposed && !product.b.is_transposed; }

bool is_gradient(Activation activation) {
  return activation == Activation::kReluGradient || activation == Activation::kGeluGradient;
}

// Its leading dimension and the stride of its batch.
bool has_aligned_steps(const Operand& operand, i64 batch, i64 alignment) {
  const i64 steps = operand.step | (batch > 1 && !operand.is_listed ? operand.batch_step : 0);
  return steps * operand.type.bytes() % alignment == 0;
}

void check_fp8_types(const Matmul& matmul, const Product& product) {
  const Type a = product.a.type, b = product.b.type, c = product.c.type, d = product.d.type;
  const bool has_e5m2 = a.number == Number::kE5m2 || b.number == Number::kE5m2;
  const bool has_inputs = is_fp8(b) && (a.number == Number::kE4m3 || b.number == Number::kE4m3);
  const bool has_small_output = d.number == Number::kE4m3 || (d.number == Number::kE5m2 && has_e5m2);
  const bool has_outputs = c == kHalf || c == kBfloat ? d == c || has_small_output : c == kSingle && d == c;
  const auto compute = static_cast<cublasComputeType_t>(matmul.compute_type);
  require_supported(has_inputs && has_outputs && computes_in_single(compute),
                    "cuBLASLt has no FP8 product with these types");
  require_valid(matmul.scale_type == CUDA_R_32F, "with FP8, the scale type must be CUDA_R_32F");
  require_supported(compute != CUBLAS_COMPUTE_32F_PEDANTIC, "there is no pedantic product of FP8 matrices");
}

void check_aux_type(const Matmul& matmul, const Product& product) {
  if (matmul.aux_type == kInferred || !product.epilogue.aux) return;
  const Activation activation = product.epilogue.activation;
  require_valid(activation != Activation::kRelu && activation != Activation::kReluGradient,
                "ReLU's auxiliary matrix is a mask of bits, and takes no type");
  const Type aux = product.epilogue.aux->type;
  const bool may_be_e4m3 = product.c.type == kHalf && product.d.type.number == Number::kE4m3;
  require_valid(aux == product.c.type || (may_be_e4m3 && aux == product.d.type),
                "the auxiliary matrix must have C's type");
}

// FP8 has kernels for fewer of the epilogues that keep an auxiliary matrix.
bool has_fp8_epilogue(const Matmul& matmul, const Product& product) {
  const Epilogue& epilogue = product.epilogue;
  const bool is_single = product.d.type == kSingle;
  const i32 mode = matmul.a_scale.mode;
  if (is_gradient(epilogue.activation)) return !is_fp8(product.d.type) && !(is_single && epilogue.sums);
  switch (matmul.epilogue) {
    case CUBLASLT_EPILOGUE_GELU_AUX_BIAS: return !is_single && (mode == kByTensor || mode == kBy32);
    case CUBLASLT_EPILOGUE_GELU_AUX: return mode != kBy128 && (mode != kByRow || is_single);
    case CUBLASLT_EPILOGUE_RELU_AUX_BIAS: return mode != kByRow && mode != kBySquares;
    default: return true;
  }
}

void check_fp4(const Matmul& matmul, const Product& product, u32 sm) {
  require_supported(sm >= 100, "FP4 needs compute capability 10.0 or later");
  const Scaling &a = matmul.a_scale, &b = matmul.b_scale;
  if (a.mode == kBy32 && b.mode == kBy32)
    throw not_modelled(text("FP4 with scales by blocks of 32 in {}", called().name()));
  require_valid(a.mode == kBy16 && b.mode == kBy16 && a.factors != nullptr && b.factors != nullptr,
                "FP4 needs scales for A and B, in the mode CUBLASLT_MATMUL_MATRIX_SCALE_VEC16_UE4M3");
  require_supported(is_tn(product), "with FP4, A must be transposed and B must not");
  for (const Operand* operand : {&product.a, &product.b}) {
    require_supported(operand->stored_rows % (2 * kFp8Alignment) == 0 &&
                          has_aligned_steps(*operand, product.batch, 2 * kFp8Alignment),
                      "with FP4, k and the leading dimensions and strides of A and B must be multiples of 32");
  }
}

void check_scale_modes(const Matmul& matmul, const Product& product, u32 sm) {
  const i32 a = matmul.a_scale.mode, b = matmul.b_scale.mode;
  if (a == kByTensor && b == kByTensor) return;
  const auto is_hoppers = [](i32 mode) { return mode == kByRow || mode == kBy128 || mode == kBySquares; };
  require_valid((a == kBy32 && b == kBy32) || (is_hoppers(a) && is_hoppers(b)),
                "the scale modes of A and B do not go together, or not with FP8");
  require_valid(matmul.a_scale.factors != nullptr && matmul.b_scale.factors != nullptr,
                "these scale modes need the scales of A and B, and a pointer is null");
  if (a == kBy32 && sm >= 100) return;
  require_valid(!is_fp8(product.d.type) && matmul.c_scale.factors == nullptr && !product.a.is_listed,
                "these scale modes take no D of FP8, no scale for C and no arrays of pointers");
  require_supported(a != kBy32, "scales by blocks of 32 need compute capability 10.0 or later");
  require_supported(sm == 90, "scales by row or by blocks of 128 need compute capability 9.0");
  require_supported((a == kByRow) == (b == kByRow), "if one of A and B is scaled by row, both must be");
  require_supported(a != kBySquares || b != kBySquares, "only one of A and B may be scaled by squares");
  require_supported(product.batch == 1, "scales by row or by blocks of 128 take no batch");
  require_supported(a == kByRow || matmul.accumulates_fast == 0, "scales by blocks of 128 rule out fast accumulation");
  require_supported(b != kBy128 || product.d.columns() % 4 == 0,
                    "where B is scaled by blocks of 128, its columns must be a multiple of 4");
}

void check_fp8_layouts(const Product& product, u32 sm) {
  require_supported(sm >= 89, "FP8 needs compute capability 8.9 or later");
  const bool takes_any_form = sm >= 100 && sm < 120;
  require_supported(takes_any_form || is_tn(product), "with FP8 on this GPU, A must be transposed and B must not");
  for (const Operand* operand : {&product.a, &product.b, &product.c, &product.d}) {
    const bool has_aligned_end = operand->stored_rows * operand->type.bytes() % kFp8Alignment == 0;
    if (has_aligned_end && has_aligned_steps(*operand, product.batch, kFp8Alignment)) continue;
    refuse(CUBLAS_STATUS_NOT_SUPPORTED,
           text("with FP8, the rows, leading dimension and stride of {} must be multiples of 16 bytes", operand->name));
  }
}

}  // namespace

Type bias_type_of(const Product& product) {
  if (is_fp8(product.a.type)) return product.c.type == kHalf ? kHalf : kBfloat;
  return product.d.type == kInt8 ? kSingle : product.d.type;
}

void check_integer_shapes(const Product& product) {
  for (const Operand* input : {&product.a, &product.b}) {
    require_supported(has_aligned_steps(*input, product.batch, kIntegerAlignment),
                      "with 8-bit integers, the leading dimensions and strides of A and B must be multiples of 4");
  }
  // A product into rows is that of the transposes, the other way round.
  const bool is_swapped = product.d.is_transposed;
  const bool on_a = is_swapped ? !product.b.is_transposed : product.a.is_transposed;
  const bool on_b = is_swapped ? !product.a.is_transposed : product.b.is_transposed;
  const i64 m = product.d.stored_rows, n = product.d.stored_columns, k = product.a.columns();
  require_supported(!on_a || !on_b || (m | n) % 4 == 0,
                    "with 8-bit integers that are both transposed, m and n must be multiples of 4");
  if (product.d.type == kInt32) {
    const bool has_strides = product.batch > 1 && !product.d.is_listed;
    require_supported(is_tn(product) || !has_strides || (product.c.batch_step | product.d.batch_step) % 4 == 0,
                      "with 8-bit integers, the result's stride must be a multiple of 4, unless only A is transposed");
    return;
  }
  for (const Operand* output : {&product.c, &product.d}) {
    require_supported(has_aligned_steps(*output, product.batch, kIntegerAlignment),
                      "the leading dimension and stride of a result of 8-bit integers must be multiples of 4");
  }
  const bool takes_any_depth = !on_a && on_b && k > 1;
  require_supported(m % 4 == 0 && (takes_any_depth || k % 4 == 0),
                    "with a result of 8-bit integers, m and k must be multiples of 4");
}

void check_types(const Matmul& matmul, const Product& product) {
  if (is_fp8(product.a.type)) return check_fp8_types(matmul, product);
  const Type a = product.a.type, d = product.d.type;
  const auto compute = static_cast<cublasComputeType_t>(matmul.compute_type);
  // A result of 8-bit integers is scaled in single precision.
  const bool is_quantised = a == kInt8 && d == kInt8;
  const Type sum = computes_in_single(compute) ? kSingle : kInt32;
  const Type scalar = precision_of(a, a, is_quantised ? sum : d, compute).scalar;
  require_valid(product.b.type == a && product.c.type == d, "B must have A's type, and C must have D's");
  require_valid(type_of(static_cast<cudaDataType>(matmul.scale_type)) == (is_quantised ? kSingle : scalar),
                "the scale type does not suit the compute type and D's");
  require_supported(!is_quantised || sum == kInt32, "a D of 8-bit integers needs CUBLAS_COMPUTE_32I");
}

void check_epilogue(const Matmul& matmul, const Product& product) {
  const Epilogue& epilogue = product.epilogue;
  if (epilogue.summed == Summed::kA || epilogue.summed == Summed::kB) {
    const bool has_form = epilogue.summed == Summed::kA ? matmul.on_a == CUBLAS_OP_N && !product.a.is_transposed
                                                        : matmul.on_b != CUBLAS_OP_N && product.b.is_transposed;
    require_supported(has_form, "BGRADA needs an A that is not transposed, and BGRADB a B that is, in column order");
    require_supported(product.a.type.bytes() > 1, "BGRADA and BGRADB take no 8-bit matrices");
  }
  if (const std::optional<Operand>& bias = epilogue.bias ? epilogue.bias : epilogue.sums;
      bias && bias->type != bias_type_of(product)) {
    if (!is_fp8(product.a.type))
      refuse(CUBLAS_STATUS_INVALID_VALUE, "the bias must have D's type, or FP32 for integers");
    refuse(CUBLAS_STATUS_NOT_SUPPORTED, "with FP8, the bias must be FP16 if C is, and otherwise BF16");
  }
  check_aux_type(matmul, product);
}

void check_scales(const Matmul& matmul, const Product& product, u32 sm) {
  require_valid(is_fp8(product.d.type) || (matmul.d_scale.factors == nullptr && matmul.d_largest == nullptr),
                "only a D of FP8 has a scale or an amax");
  const bool has_fp8_aux = product.epilogue.aux && is_fp8(product.epilogue.aux->type);
  require_valid(has_fp8_aux || (matmul.aux_scale.factors == nullptr && matmul.aux_largest == nullptr),
                "only an auxiliary matrix of FP8 has a scale or an amax");
  if (product.is_fp4()) return check_fp4(matmul, product, sm);
  if (is_fp8(product.a.type)) return check_scale_modes(matmul, product, sm);
  require_valid(matmul.accumulates_fast == 0, "only a product of FP8 matrices has fast accumulation");
  for (const Scaling& scaling : {matmul.a_scale, matmul.b_scale, matmul.c_scale}) {
    require_valid(scaling.factors == nullptr && scaling.mode == kByTensor,
                  "only a product of FP8 matrices takes scales");
  }
}

void check_layouts(const Matmul& matmul, const Product& product, u32 sm) {
  const Type d = product.d.type;
  if (is_fp8(product.a.type)) check_fp8_layouts(product, sm);
  if (sums_integers(product)) check_integer_shapes(product);
  for (const auto& [operation, operand] : {std::pair(matmul.on_a, &product.a), std::pair(matmul.on_b, &product.b)}) {
    const bool is_in_rows = !operand->is_transposed;  // If it is conjugated, and so transposed once more.
    require_supported(!d.is_complex || operation != CUBLAS_OP_C || is_in_rows == product.d.is_transposed,
                      "a matrix that is conjugated must be in D's order");
  }
  if (matmul.pointer_mode > CUBLASLT_POINTER_MODE_DEVICE && sm >= 90) {
    const bool has_host_beta = matmul.pointer_mode == CUBLASLT_POINTER_MODE_ALPHA_DEVICE_VECTOR_BETA_HOST;
    require_supported(d == kInt8 && is_tn(product) && has_host_beta,
                      "on this GPU, alpha can be a vector only for a D of 8-bit integers, with only A transposed and "
                      "beta on the host");
  }

  if (matmul.epilogue == CUBLASLT_EPILOGUE_DEFAULT) return;
  const Epilogue& epilogue = product.epilogue;
  require_supported(!d.is_complex && d != kInt32, "a D of complex numbers or 32-bit integers takes no epilogue");
  require_supported(!product.d.is_listed, "a batch of pointers takes no epilogue");
  require_supported(!product.d.is_transposed || !(epilogue.bias || epilogue.sums || epilogue.aux),
                    "a bias or an auxiliary matrix needs a D in column order");
  require_supported(d != kInt8 || is_tn(product), "for an epilogue on 8-bit integers, only A must be transposed");
  require_supported(!is_fp8(product.a.type) || has_fp8_epilogue(matmul, product),
                    "there is no FP8 product with this epilogue for this type of D and these scale modes");
}

void check_alignments(const Product& product, const std::array<u64, 4>& addresses) {
  if (product.d.is_listed || !(is_fp8(product.a.type) || sums_integers(product))) return;
  const u64 alignment = is_fp8(product.a.type) ? kFp8Alignment : kIntegerAlignment;
  for (size_t i = 0; i < addresses.size(); ++i) {
    if (addresses[i] % alignment == 0) continue;
    refuse(CUBLAS_STATUS_NOT_SUPPORTED,
           text("with these 8-bit types, {} must be aligned to {} bytes", std::string(1, "ABCD"[i]), alignment));
  }
}

void check_workspace(const Product& product, u64 bytes) {
  require_supported(bytes != 0 || product.epilogue.summed != Summed::kD,
                    "the gradient of a bias after DRELU or DGELU needs a workspace");
}

}  // namespace wg::api::cublas

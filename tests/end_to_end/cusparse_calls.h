// Takes each routine of cuSPARSE's generic API through all its steps.
#pragma once

#include "cusparse_cases.h"

using Operation = cusparseOperation_t;
using Vector = cusparseDnVecDescr_t;
using Dense = cusparseDnMatDescr_t;
using Descriptor = cusparseSpMatDescr_t;

inline size_t bytes;
inline int small_bytes;

// Converts to any enumeration.
struct Choice {
  int value;

  template <class Enumeration>
  operator Enumeration() const {
    return static_cast<Enumeration>(value);
  }
};

inline Pointer alpha(const Type& type = F32) { return host(type, 2, -1); }
inline Pointer beta(const Type& type = F32) { return host(type, -1, 3); }

// Each of these gives the first status that is not 0, plus 100 for each step that went before.
inline int steps(std::initializer_list<std::function<int()>> calls) {
  int passed = 0;
  for (const auto& call : calls) {
    if (const int status = call()) return passed + status;
    passed += 100;
  }
  return 0;
}
#define STEP(...) [&]() -> int { return __VA_ARGS__; }

inline int spmv(Operation op, Descriptor a, Vector x, Vector y, Type type = F32, Choice alg = {}) {
  return steps({STEP(cusparseSpMV_bufferSize(h, op, alpha(type), a, x, beta(type), y, type, alg, &bytes)),
                STEP(cusparseSpMV(h, op, alpha(type), a, x, beta(type), y, type, alg, room(bytes)))});
}

inline int spmm(Operation on_a, Operation on_b, Descriptor a, Dense b, Dense c, Type type = F32, Choice alg = {}) {
  Pointer own;
  return steps(
      {STEP(cusparseSpMM_bufferSize(h, on_a, on_b, alpha(type), a, b, beta(type), c, type, alg, &bytes)),
       STEP(cusparseSpMM_preprocess(h, on_a, on_b, alpha(type), a, b, beta(type), c, type, alg, own = room(bytes))),
       STEP(cusparseSpMM(h, on_a, on_b, alpha(type), a, b, beta(type), c, type, alg, own))});
}

inline int sddmm(Operation on_a, Operation on_b, Dense a, Dense b, Descriptor c, Type type = F32, Choice alg = {}) {
  Pointer own;
  return steps(
      {STEP(cusparseSDDMM_bufferSize(h, on_a, on_b, alpha(type), a, b, beta(type), c, type, alg, &bytes)),
       STEP(cusparseSDDMM_preprocess(h, on_a, on_b, alpha(type), a, b, beta(type), c, type, alg, own = room(bytes))),
       STEP(cusparseSDDMM(h, on_a, on_b, alpha(type), a, b, beta(type), c, type, alg, own))});
}

inline int spsv(
    Operation op, Descriptor a, Vector x, Vector y, Type type = F32,
    const std::function<int(cusparseSpSVDescr_t)>& between = [](auto) { return 0; }) {
  cusparseSpSVDescr_t plan;
  cusparseSpSV_createDescr(&plan);
  return steps({STEP(cusparseSpSV_bufferSize(h, op, alpha(type), a, x, y, type, {}, plan, &bytes)),
                STEP(cusparseSpSV_analysis(h, op, alpha(type), a, x, y, type, {}, plan, room(bytes))),
                STEP(between(plan)), STEP(cusparseSpSV_solve(h, op, alpha(type), a, x, y, type, {}, plan)),
                STEP(cusparseSpSV_destroyDescr(plan))});
}

inline int spsm(
    Operation on_a, Operation on_b, Descriptor a, Dense b, Dense c, Type type = F32,
    const std::function<int(cusparseSpSMDescr_t)>& between = [](auto) { return 0; }) {
  cusparseSpSMDescr_t plan;
  cusparseSpSM_createDescr(&plan);
  return steps({STEP(cusparseSpSM_bufferSize(h, on_a, on_b, alpha(type), a, b, c, type, {}, plan, &bytes)),
                STEP(cusparseSpSM_analysis(h, on_a, on_b, alpha(type), a, b, c, type, {}, plan, room(bytes))),
                STEP(between(plan)), STEP(cusparseSpSM_solve(h, on_a, on_b, alpha(type), a, b, c, type, {}, plan)),
                STEP(cusparseSpSM_destroyDescr(plan))});
}

// Gives a result arrays of the size that its descriptor has.
inline int make_room(const Sparse& c) {
  int64_t rows, columns, count;
  cusparseSpMatGetSize(c, &rows, &columns, &count);
  const Type index = c.index == X32 ? I32 : I64;
  const auto set = c.format == CSR   ? cusparseCsrSetPointers
                   : c.format == CSC ? cusparseCscSetPointers
                                     : cusparseCooSetPointers;
  const Pointer outer = c.format == COO ? filled("rows", index, count) : c.outer,
                inner = filled("indices", index, count);
  return set(c, outer, inner, filled("values", c.type, count));
}

inline int spgemm(Operation on_a, Operation on_b, Descriptor a, Descriptor b, const Sparse& c, Type type = F32,
                  Choice alg = {}, double kept = 0) {
  cusparseSpGEMMDescr_t plan;
  cusparseSpGEMM_createDescr(&plan);
  const auto with = [&](auto call, auto... rest) {
    return call(h, on_a, on_b, alpha(type), a, b, host(type, kept), c, type, alg, plan, rest...);
  };
  size_t own = 0;
  const bool estimates = alg.value >= CUSPARSE_SPGEMM_ALG2;
  return steps({STEP(with(cusparseSpGEMM_workEstimation, &bytes, nullptr)),
                STEP(with(cusparseSpGEMM_workEstimation, &bytes, room(bytes))),
                STEP(estimates ? with(cusparseSpGEMM_estimateMemory, 0.5f, &own, nullptr, nullptr) : 0),
                STEP(estimates ? with(cusparseSpGEMM_estimateMemory, 0.5f, &own, room(own), &bytes)
                               : with(cusparseSpGEMM_compute, &bytes, nullptr)),
                STEP(with(cusparseSpGEMM_compute, &bytes, room(bytes))), STEP(make_room(c)),
                STEP(with(cusparseSpGEMM_copy)), STEP(cusparseSpGEMM_destroyDescr(plan))});
}

inline int to_dense(Descriptor a, Dense b) {
  return steps({STEP(cusparseSparseToDense_bufferSize(h, a, b, {}, &bytes)),
                STEP(cusparseSparseToDense(h, a, b, {}, room(bytes)))});
}

inline int to_sparse(Dense a, const Sparse& b, bool shows_analysis = false) {
  Pointer own;
  return steps({STEP(cusparseDenseToSparse_bufferSize(h, a, b, {}, &bytes)),
                STEP(cusparseDenseToSparse_analysis(h, a, b, {}, own = room(bytes))),
                STEP(shows_analysis ? note_changes() : void(), b.format == BELL ? 0 : make_room(b)),
                STEP(cusparseDenseToSparse_convert(h, a, b, {}, own))});
}

inline cusparseSpVecDescr_t sparse_vector(const Type& type = F32, cusparseIndexBase_t base = ZERO,
                                          cusparseIndexType_t index = X32) {
  cusparseSpVecDescr_t x = nullptr;
  const Pointer indices = device("indices", index == X32 ? I32 : I64, {5, 1, 2, 7});
  cusparseCreateSpVec(&x, 8, 4, indices, filled("x", type, 4), index, base, type);
  return x;
}

inline cusparseMatDescr_t described(cusparseIndexBase_t base = ZERO, int fill = 0, int diagonal = 0, int type = 0) {
  cusparseMatDescr_t made;
  cusparseCreateMatDescr(&made);
  cusparseSetMatIndexBase(made, base);
  cusparseSetMatFillMode(made, Choice{fill});
  cusparseSetMatDiagType(made, Choice{diagonal});
  cusparseSetMatType(made, Choice{type});
  return made;
}

inline Shape square(cusparseFormat_t format = CSR, const Type& type = F32) {
  return {.format = format, .columns = 6, .type = type, .is_dominant = true};
}

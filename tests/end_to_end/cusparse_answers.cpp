// Prints the statuses of many calls of cuSPARSE, and what each has changed. cusparse_answers.txt has what cuSPARSE 12.6
// printed on an H200. With ALL_VALUES set, it prints every element too.
#include <map>

#include "cusparse_calls.h"

#define ASK(...) ask(#__VA_ARGS__, [&] { ok(__VA_ARGS__); })

constexpr cusparseFormat_t kFormats[] = {CSR, CSC, COO, BSR, BELL, SELL};
constexpr Type kTypes[] = {F32, F64, F16, BF16, C32, C64, C16, CB16, I8, I32};
constexpr auto BY_ROW = CUSPARSE_DIRECTION_ROW, BY_COLUMN = CUSPARSE_DIRECTION_COLUMN;
constexpr auto LEVELS = CUSPARSE_SOLVE_POLICY_USE_LEVEL;

void descriptors() {
  Descriptor a;
  Dense d;
  Vector v;
  cusparseSpVecDescr_t s;
  const Pointer p = work, odd{static_cast<char*>(work) + 2}, null;
  int value = 2;
  ASK(cusparseGetVersion(h, null));
  ASK(cusparseSetPointerMode(h, Choice{2}));
  ASK(cusparseSetMatType(described(), Choice{4}));
  ASK(cusparseSetMatIndexBase(described(), Choice{2}));
  ASK(cusparseSetMatFillMode(described(), Choice{2}));
  ASK(cusparseDestroySpMat(null));
  ASK(cusparseDestroyDnVec(null));
  ASK(cusparseSpGEMM_destroyDescr(null));
  ASK(cusparseSpSV_destroyDescr(null));
  ASK(cusparseDestroyCsrilu02Info(null));
  ASK(cusparseCreateCsr(null, 4, 4, 4, p, p, p, X32, X32, ZERO, F32));
  ASK(cusparseCreateCsr(&a, -1, 4, 4, p, p, p, X32, X32, ZERO, F32));
  ASK(cusparseCreateCsr(&a, 4, 4, 17, p, p, p, X32, X32, ZERO, F32));
  ASK(cusparseCreateCsr(&a, 0, 0, 0, null, null, null, X32, X32, ZERO, F32));
  ASK(cusparseCreateCsr(&a, 4, 4, 0, null, null, null, X32, X32, ZERO, F32));
  ASK(cusparseCreateCsr(&a, 4, 4, 4, null, p, p, X32, X32, ZERO, F32));
  ASK(cusparseCreateCsr(&a, 4, 4, 4, p, null, p, X32, X32, ZERO, F32));
  ASK(cusparseCreateCsr(&a, 4, 4, 4, p, p, null, X32, X32, ZERO, F32));
  ASK(cusparseCreateCsr(&a, 4, 4, 4, p, odd, p, X32, X32, ZERO, F32));
  ASK(cusparseCreateCsr(&a, 4, 4, 4, p, p, odd, X32, X32, ZERO, F32));
  ASK(cusparseCreateCsr(&a, 4, 4, 4, p, p, p, X64, X32, ZERO, F32));
  ASK(cusparseCreateCsr(&a, 4, 4, 4, p, p, p, X32, X64, ZERO, F32));
  ASK(cusparseCreateCsr(&a, 4, 4, 4, p, p, p, Choice{1}, Choice{1}, ZERO, F32));
  ASK(cusparseCreateCsr(&a, 4, 4, 4, p, p, p, Choice{4}, Choice{4}, ZERO, F32));
  ASK(cusparseCreateCsr(&a, 4, 4, 4, p, p, p, X32, X32, Choice{2}, F32));
  ASK(cusparseCreateCsr(&a, 4, 4, 4, p, p, p, X32, X32, ZERO, Choice{99}));
  ASK(cusparseCreateCsr(&a, 4, 4, 4, p, p, p, X32, X32, ZERO, I64));
  ASK(cusparseCreateCsr(&a, 4, 1L << 31, 4, p, p, p, X32, X32, ZERO, F32));
  ASK(cusparseCreateCsr(&a, 1L << 31, 4, 4, p, p, p, X32, X32, ZERO, F32));
  ASK(cusparseCreateCsc(&a, 4, 4, 17, p, p, p, X32, X32, ZERO, F32));
  ASK(cusparseCreateCoo(&a, 4, 4, 17, p, p, p, X32, ZERO, F32));
  ASK(cusparseCreateCoo(&a, 4, 4, 4, null, p, p, X32, ZERO, F32));
  ASK(cusparseCreateCoo(&a, 4, 4, 0, p, p, p, X32, ZERO, F32));
  ASK(cusparseCreateBsr(&a, 4, 4, 4, 0, 0, p, p, p, X32, X32, ZERO, F32, ROW));
  ASK(cusparseCreateBsr(&a, 4, 4, 4, 2, 3, p, p, p, X32, X32, ZERO, F32, ROW));
  ASK(cusparseCreateBsr(&a, 4, 4, 4, 1, 1, p, p, p, X32, X32, ZERO, F32, ROW));
  ASK(cusparseCreateBlockedEll(&a, 5, 4, 2, 2, p, p, X32, ZERO, F32));
  ASK(cusparseCreateBlockedEll(&a, 4, 4, 2, 3, p, p, X32, ZERO, F32));
  ASK(cusparseCreateBlockedEll(&a, 4, 4, 2, 6, p, p, X32, ZERO, F32));
  ASK(cusparseCreateSlicedEll(&a, 4, 4, 4, 2, 2, p, p, p, X32, X32, ZERO, F32));
  ASK(cusparseCreateSlicedEll(&a, 4, 4, 4, 8, 0, p, p, p, X32, X32, ZERO, F32));
  ASK(cusparseCreateDnVec(&v, -1, p, F32));
  ASK(cusparseCreateDnVec(&v, 0, null, F32));
  ASK(cusparseCreateDnVec(&v, 4, null, F32));
  ASK(cusparseCreateDnVec(&v, 4, odd, F32));
  ASK(cusparseCreateSpVec(&s, 4, 5, p, p, X32, ZERO, F32));
  ASK(cusparseCreateSpVec(&s, 4, 2, null, p, X32, ZERO, F32));
  ASK(cusparseCreateDnMat(&d, 4, 6, 3, p, F32, COL));
  ASK(cusparseCreateDnMat(&d, 4, 6, 5, p, F32, ROW));
  ASK(cusparseCreateDnMat(&d, 0, 6, 0, null, F32, COL));
  ASK(cusparseCreateDnMat(&d, 4, 0, 1, null, F32, COL));
  ASK(cusparseCreateDnMat(&d, 4, 6, 4, null, F32, COL));
  ASK(cusparseCreateDnMat(&d, 4, 6, 6, p, F32, Choice{0}));
  ASK(cusparseDnMatSetStridedBatch(matrix("B", 4, 4), 0, 24));
  ASK(cusparseDnMatSetStridedBatch(matrix("B", 4, 4), 2, 0));
  ASK(cusparseDnMatSetStridedBatch(matrix("B", 4, 4), 2, 3));
  ASK(cusparseDnMatSetStridedBatch(matrix("B", 4, 4), 2, -24));
  ASK(cusparseDnMatSetValues(matrix("B", 4, 4), null));
  ASK(cusparseDnVecSetValues(vector("x", 4), null));
  ASK(cusparseCsrSetStridedBatch(Sparse({}), 0, 0, 0));
  ASK(cusparseCsrSetStridedBatch(Sparse({}), 2, 0, 0));
  ASK(cusparseCsrSetStridedBatch(Sparse({}), 2, 1, 1));
  ASK(cusparseCsrSetStridedBatch(Sparse({}), 2, -1, 99));
  ASK(cusparseCooSetStridedBatch(Sparse({}), 2, 99));
  ASK(cusparseCsrSetPointers(Sparse({COO}), p, p, p));
  ASK(cusparseCsrSetPointers(Sparse({}), p, null, null));
  ASK(cusparseCsrSetPointers(Sparse({}), null, p, p));
  ASK(cusparseSpMatSetValues(Sparse({}), null));
  ASK(cusparseSpMatSetAttribute(Sparse({}), CUSPARSE_SPMAT_FILL_MODE, &value, 4));
  ASK(cusparseSpMatGetAttribute(Sparse({}), CUSPARSE_SPMAT_FILL_MODE, &value, 8));
  ASK(cusparseSpMatGetAttribute(Sparse({}), Choice{2}, &value, 4));
  ASK(cusparseSpMatGetSize(Sparse({}), null, null, null));
  for (const auto format : kFormats) {
    ask(words("getters", format), [&] {
      const Sparse made({.format = format, .type = F64, .base = ONE, .index = X64});
      int64_t sizes[4]{};
      void* pointers[3];
      cusparseIndexType_t index{};
      cusparseIndexBase_t base{};
      cudaDataType type{};
      cusparseFormat_t own{};
      ok(cusparseSpMatGetSize(made, sizes, sizes + 1, sizes + 2)), note(sizes[0]), note(sizes[1]), note(sizes[2]);
      ok(cusparseSpMatGetFormat(made, &own)), note(own);
      ok(cusparseSpMatGetStridedBatch(made, &value)), note(value);
      ok(cusparseSpMatGetAttribute(made, CUSPARSE_SPMAT_DIAG_TYPE, &value, 4)), note(value);
      ok(cusparseCsrGet(made, sizes, sizes, sizes, pointers, pointers, pointers, &index, &index, &base, &type));
      ok(cusparseCscGet(made, sizes, sizes, sizes, pointers, pointers, pointers, &index, &index, &base, &type));
      ok(cusparseCooGet(made, sizes, sizes, sizes, pointers, pointers, pointers, &index, &base, &type));
      ok(cusparseBlockedEllGet(made, sizes, sizes, sizes, sizes + 3, pointers, pointers, &index, &base, &type));
      note(sizes[3]), note(index), note(base), note(type);
    });
  }
}

// Lists the combinations of types by their status, but only counts those that have the commonest.
void sweep_types(const std::string& label, const std::function<void(const Type&)>& prepare,
                 const std::function<int(int a, int b, int c, const Type& compute)>& call) {
  ask("types " + label, [&] {
    for (const Type& type : kTypes) prepare(type);
    std::map<int, std::vector<std::string>> by_status;
    for (int a = 0; a < 10; ++a) {
      for (int c = 0; c < 10; ++c) {
        for (int b = 0; b < 10; ++b) {
          for (const Type& compute : kTypes) {
            char* const mark = unused;
            if (b == a || b == c)
              by_status[call(a, b, c, compute)].push_back(words(kTypes[a], kTypes[b], kTypes[c], compute));
            unused = mark;
            arrays.clear();
          }
        }
      }
    }
    for (const auto& [status, all] : by_status) {
      line += words("", status, "for", int(all.size()));
      for (size_t i = 0; i < all.size() && all.size() < 60; ++i) line += " (" + all[i] + ")";
    }
  });
}

void types() {
  std::vector<Sparse> a, c;
  std::vector<Vector> x, y;
  std::vector<Dense> left, right;
  std::vector<cusparseSpVecDescr_t> few;
  for (const auto format : kFormats) {
    const auto prepare = [&](const Type& type) {
      if (type.id == F32.id) a.clear(), c.clear(), x.clear(), y.clear(), left.clear(), right.clear(), few.clear();
      a.emplace_back(Shape{.format = format, .rows = 8, .type = type, .side = 4, .is_dominant = true});
      c.push_back(a.back());
      x.push_back(vector("x", 8, type)), y.push_back(vector("y", 8, type)), few.push_back(sparse_vector(type));
      left.push_back(matrix("B", 8, 8, type)), right.push_back(matrix("C", 8, 8, type));
    };
#define SWEEP(label, ...) \
  sweep_types(words(label, format), prepare, [&](int i, int j, int k, const Type& t) -> int { return __VA_ARGS__; })
    SWEEP("SpMV", spmv(N, a[i], x[j], y[k], t));
    SWEEP("SpMM", spmm(N, N, a[i], left[j], right[k], t));
    if (format == CSR || format == BSR) SWEEP("SDDMM", sddmm(N, N, left[i], right[j], a[k], t));
    if (format != CSR) continue;
    SWEEP("SpSV", spsv(N, a[i], x[j], y[k], t));
    SWEEP("SpSM", spsm(N, N, a[i], left[j], right[k], t));
    SWEEP("SpGEMM", spgemm(N, N, a[i], a[j], (c[k].made = nullptr, c[k].outer = room(64), c[k]), t));
    SWEEP("SpVV", j != k ? -1
                         : steps({STEP(cusparseSpVV_bufferSize(h, N, few[i], y[k], alpha(), t, &bytes)),
                                  STEP(cusparseSpVV(h, N, few[i], y[k], alpha(), t, work))}));
#define PAIRS(label, ...) SWEEP(label, j != k || t.id != F32.id ? -1 : int(__VA_ARGS__))
    PAIRS("Axpby", cusparseAxpby(h, alpha(), few[i], beta(), y[k]));
    PAIRS("Rot", cusparseRot(h, alpha(), beta(), few[i], y[k]));
    PAIRS("Gather", cusparseGather(h, y[k], few[i]));
    PAIRS("Scatter", cusparseScatter(h, few[i], y[k]));
    PAIRS("SparseToDense", to_dense(a[i], right[k]));
    PAIRS("DenseToSparse", to_sparse(left[i], Sparse({.rows = 8, .type = kTypes[k]})));
  }
}

// Statuses alone, for each algorithm.
void algorithms() {
  for (const auto format : kFormats) {
    for (const auto on_a : {N, T, H}) {
      for (const Type& type : {F32, C32}) {
        ask(words("algorithms SpMV", format, on_a, type), [&] {
          const Sparse a({.format = format, .rows = 8, .type = type});
          for (int alg = 0; alg < 8; ++alg)
            note(spmv(on_a, a, vector("x", 8, type), vector("y", 8, type), type, {alg}));
          arrays.clear();
        });
      }
      ask(words("algorithms SpMM", format, on_a), [&] {
        const Type type = format == BELL ? F32 : C32;
        const Sparse a({.format = format, .rows = 8, .type = type});
        const Dense b = matrix("B", 8, 8, type), c = matrix("C", 8, 8, type);
        for (const auto on_b : {N, T, H}) {
          line += " " + word(on_b);
          for (const int alg : {0, 1, 2, 3, 5, 4, 6, 12, 13, 14, 7}) note(spmm(on_a, on_b, a, b, c, type, {alg}));
        }
        arrays.clear();
      });
    }
    for (const int batch : {1, 2}) {
      ask(words("algorithms SpMM", format, "orders, batch", batch), [&] {
        const Sparse a({.format = format, .rows = 8});
        for (const auto of_b : {COL, ROW}) {
          for (const auto of_c : {COL, ROW}) {
            const Dense b = matrix("B", 8, 8, F32, of_b, batch), c = matrix("C", 8, 8, F32, of_c, batch);
            line += words("", of_b, of_c);
            for (const int alg : {0, 1, 2, 3, 5, 4, 6, 12, 13, 14}) note(spmm(N, N, a, b, c, F32, {alg}));
          }
        }
        arrays.clear();
      });
    }
  }
}

void products() {
  for (const auto format : kFormats) {
    for (const auto op : {N, T, H}) {
      const Type type = op == H ? C64 : op == T ? F64 : F32;
      const int m = op == N ? 6 : 8, k = 14 - m;
      ask(words("SpMV", format, op), [&] {
        const Sparse a({.format = format, .type = type});
        ok(spmv(op, a, vector("x", k, type), vector("y", m, type), type));
      });
      for (const auto order : {COL, ROW}) {
        ask(words("SpMM", format, op, order), [&] {
          const Sparse a({.format = format, .type = type, .order = order});
          ok(spmm(op, N, a, matrix("B", k, 3, type, order), matrix("C", m, 3, type, order), type));
        });
      }
      ask(words("SpMM", format, "N", op), [&] {
        const Sparse a({.format = format, .type = type});
        ok(spmm(N, op, a, matrix("B", op == N ? 8 : 3, op == N ? 3 : 8, type, ROW), matrix("C", 6, 3, type), type));
      });
      if (op == H) continue;  // The manual rules it out, and the card takes it and is wrong.
      ask(words("SDDMM", format, op), [&] {
        const Sparse c({.format = format, .type = type, .name = "C"});
        ok(sddmm(op, N, matrix("A", op == N ? 6 : 4, op == N ? 4 : 6, type), matrix("B", 4, 8, type, ROW), c, type));
        note_changes();
        ok(sddmm(N, op, matrix("A", 6, 4, type, ROW), matrix("B", op == N ? 4 : 8, op == N ? 8 : 4, type), c, type));
      });
    }
    const std::pair<const char*, Shape> variants[] = {{"base 1", {.base = ONE}},
                                                      {"64-bit", {.index = X64}},
                                                      {"unsorted", {.is_unsorted = true}},
                                                      {"duplicates", {.has_duplicates = true}},
                                                      {"f16", {.type = F16}},
                                                      {"blocks by column", {.order = COL}}};
    for (const auto& variant : variants) {
      Shape shape = variant.second;
      shape.format = format;
      if ((shape.order == COL && format != BSR) || (shape.has_duplicates && format == BELL)) continue;
      const Type type = shape.type;
      ask(words("SpMV", format, variant.first),
          [&] { ok(spmv(N, Sparse(shape), vector("x", 8, type), vector("y", 6, type))); });
      ask(words("SpMM", format, variant.first),
          [&] { ok(spmm(N, N, Sparse(shape), matrix("B", 8, 3, type), matrix("C", 6, 3, type))); });
      ask(words("SDDMM", format, variant.first),
          [&] { ok(sddmm(N, N, matrix("L", 6, 4, type), matrix("R", 4, 8, type), Sparse(shape))); });
      if (shape.has_duplicates) continue;  // Any of them may win.
      ask(words("SparseToDense", format, variant.first),
          [&] { ok(to_dense(Sparse(shape), matrix("B", 6, 8, type, shape.base == ONE ? ROW : COL))); });
    }
    for (const int batches : {222, 122, 212, 112, 221, 232}) {
      if (format == BELL || format == SELL) continue;
      const int a = batches / 100, b = batches / 10 % 10, c = batches % 10;
      ask(words("SpMM", format, "batches", batches), [&] {
        ok(spmm(N, N, Sparse({.format = format, .batch = a}), matrix("B", 8, 3, F32, COL, b),
                matrix("C", 6, 3, F32, COL, c)));
      });
      if (format != CSR && format != BSR) continue;
      ask(words("SDDMM", format, "batches", batches), [&] {
        ok(sddmm(N, N, matrix("L", 6, 4, F32, COL, a), matrix("R", 4, 8, F32, COL, b),
                 Sparse({.format = format, .batch = c})));
      });
    }
  }
  for (const int side : {1, 3, 4, 16}) {
    const Shape bsr{.format = BSR, .rows = 3 * side, .columns = 4 * side, .side = side};
    Shape bell = bsr;
    bell.format = BELL;
    ask(words("SpMV bsr side", side), [&] { ok(spmv(N, Sparse(bsr), vector("x", 4 * side), vector("y", 3 * side))); });
    ask(words("SpMM bsr side", side),
        [&] { ok(spmm(N, N, Sparse(bsr), matrix("B", 4 * side, 2), matrix("C", 3 * side, 2))); });
    ask(words("SpMM bell side", side),
        [&] { ok(spmm(N, N, Sparse(bell), matrix("B", 4 * side, 2), matrix("C", 3 * side, 2))); });
    ask(words("SDDMM bsr side", side),
        [&] { ok(sddmm(N, N, matrix("L", 3 * side, 2), matrix("R", 2, 4 * side), Sparse(bsr))); });
  }
  const Pointer null;
  ASK(spmv(N, Sparse({.type = I8}), vector("x", 8, I8), vector("y", 6, I32), I32));
  ASK(spmv(N, Sparse({}), vector("x", 8, C32), vector("y", 6, C32), C32));
  ASK(spmv(N, Sparse({.type = C16}), vector("x", 8, C16), vector("y", 6, C16), C32));
  ASK(spmv(N, Sparse({}), vector("x", 7), vector("y", 6)));
  ASK(spmv(N, Sparse({}), vector("x", 9), vector("y", 6)));
  ASK(spmv(N, Sparse({}), vector("x", 8), vector("y", 7)));
  ASK(spmv(N, Sparse({.batch = 2}), vector("x", 8), vector("y", 6)));
  ASK(spmv(N, Sparse({.columns = 0}), vector("x", 0), vector("y", 6)));
  ASK(spmv(N, Sparse({.rows = 0}), vector("x", 8), vector("y", 0)));
  ASK(spmv(Choice{3}, Sparse({}), vector("x", 8), vector("y", 6)));
  ASK(spmv(N, null, vector("x", 8), vector("y", 6)));
  ASK(spmm(N, N, Sparse({}), matrix("B", 7, 3), matrix("C", 6, 3)));
  ASK(spmm(N, N, Sparse({}), matrix("B", 8, 3), matrix("C", 6, 4)));
  ASK(spmm(N, N, Sparse({}), matrix("B", 8, 0), matrix("C", 6, 0)));
  ASK(spmm(N, N, Sparse({.columns = 0}), matrix("B", 0, 3), matrix("C", 6, 3)));
  ASK(spmm(N, H, Sparse({}), matrix("B", 3, 8), matrix("C", 6, 3)));
  ASK(spmm(H, N, Sparse({}), matrix("B", 6, 3), matrix("C", 8, 3)));
  ASK(sddmm(N, N, matrix("L", 6, 4), matrix("R", 3, 8), Sparse({})));
  ASK(sddmm(N, N, matrix("L", 6, 0), matrix("R", 0, 8), Sparse({})));
  ASK(sddmm(N, N, matrix("L", 6, 4), matrix("R", 4, 8), Sparse({}), F32, {1}));
  ASK(cusparseSpMV(null, N, alpha(), Sparse({}), vector("x", 8), beta(), vector("y", 6), F32, {}, work));
  ASK(cusparseSpMV(h, N, null, Sparse({}), vector("x", 8), beta(), vector("y", 6), F32, {}, work));
  ASK(cusparseSpMV(h, N, alpha(), Sparse({}), vector("x", 8), beta(), vector("y", 6), F32, {}, null));
  ASK(cusparseSpMV(h, N, alpha(), Sparse({COO}), vector("x", 8), beta(), vector("y", 6), F32, {}, null));
  ASK(cusparseSpMV_bufferSize(h, N, null, Sparse({}), vector("x", 8), null, vector("y", 6), F32, {}, &bytes));
  ASK(cusparseSpMV_bufferSize(h, N, alpha(), Sparse({}), vector("x", 8), beta(), vector("y", 6), F32, {}, null));
  for (const auto format : {CSC, BSR, SELL})
    ask(words("SpMV", format, "with no workspace"), [&] {
      ok(cusparseSpMV(h, N, alpha(), Sparse({format}), vector("x", 8), beta(), vector("y", 6), F32, {}, null));
    });
  ASK(cusparseSpMV(h, T, alpha(), Sparse({}), vector("x", 6), beta(), vector("y", 8), F32, {}, null));
  ask("SpMV and SpMM with null values", [&] {
    const Sparse a({});
    cusparseSpMatSetValues(a, null);
    ok(spmv(N, a, vector("x", 8), vector("y", 6))), ok(spmm(N, N, a, matrix("B", 8, 3), matrix("C", 6, 3)));
  });
  ask("SpMM with one A for a batch", [] {
    const Sparse a({});
    ok(cusparseCsrSetStridedBatch(a, 2, 0, 0));
    for (const int alg : {0, 4, 6, 12})
      ok(spmm(N, N, a, matrix("B", 8, 3, F32, COL, 2), matrix("C", 6, 3, F32, COL, 2), F32, {alg}));
  });
  ASK(spmm(N, N, Sparse({.rows = 0}), matrix("B", 8, 3), matrix("C", 0, 3)));
  ASK(sddmm(N, N, matrix("L", 0, 4), matrix("R", 4, 8), Sparse({.rows = 0})));
  ASK(sddmm(T, T, matrix("L", 4, 6, C32), matrix("R", 8, 4, C32), Sparse({.type = C32}), C32));
  for (const auto format : {CSR, COO}) {
    ask(words("SpMV", format, "with no entries"), [&] {
      Sparse a({format});
      a.count = 0;
      a.outer = device("offsets", I32, Numbers(7));
      ok(spmv(N, a, vector("x", 8), vector("y", 6)));
      ok(spmm(N, N, a, matrix("B", 8, 3), matrix("C", 6, 3)));
      ok(to_dense(a, matrix("D", 6, 8)));
    });
  }
  ask("SpMV with beta 0 and NaN in y, and scalars on the device", [] {
    Vector y;
    cusparseCreateDnVec(&y, 6, device("y", F32, Numbers(6, NAN)), F32);
    cusparseSetPointerMode(h, CUSPARSE_POINTER_MODE_DEVICE);
    ok(cusparseSpMV(h, N, device("alpha", F32, {3}), Sparse({}), vector("x", 8), device("beta", F32, {0}), y, F32, {},
                    work));
  });
}

void vectors() {
  for (const Type& type : {F32, C64, F16}) {
    const Type scalar = type.id == F16.id ? F32 : type;
    const auto base = type.parts == 2 ? ONE : ZERO;
    const auto x = [&] { return sparse_vector(type, base, type.parts == 2 ? X64 : X32); };
    ask(words("Axpby", type), [&] { ok(cusparseAxpby(h, alpha(scalar), x(), beta(scalar), vector("y", 8, type))); });
    ask(words("Rot", type), [&] { ok(cusparseRot(h, alpha(scalar), beta(scalar), x(), vector("y", 8, type))); });
    ask(words("Gather", type), [&] { ok(cusparseGather(h, vector("y", 8, type), x())); });
    ask(words("Scatter", type), [&] { ok(cusparseScatter(h, x(), vector("y", 8, type))); });
    for (const auto op : {N, T, H}) {
      ask(words("SpVV", type, op), [&] {
        const Pointer result = host(scalar, 0);
        ok(cusparseSpVV(h, op, x(), vector("y", 8, type), result, scalar, work)), note(decode(scalar, result));
        cusparseSetPointerMode(h, CUSPARSE_POINTER_MODE_DEVICE);
        ok(cusparseSpVV(h, op, x(), vector("y", 8, type), filled("result", scalar, 1), scalar, work));
      });
    }
  }
  for (const int size : {7, 9}) {
    ask(words("vectors of sizes 8 and", size), [&] {
      ok(cusparseGather(h, vector("y", size), sparse_vector(F32, ONE)));
      ok(cusparseScatter(h, sparse_vector(F32, ONE), vector("y", size)));
      ok(cusparseAxpby(h, alpha(), sparse_vector(F32, ONE), beta(), vector("y", size)));
      ok(cusparseRot(h, alpha(), beta(), sparse_vector(F32, ONE), vector("y", size)));
      ok(cusparseSpVV(h, N, sparse_vector(F32, ONE), vector("y", size), alpha(), F32, work));
      arrays.clear();
    });
  }
  for (const auto op : {N, T, H}) {
    ask(words("Cgemvi", op), [&] {
      const Pointer a = filled("A", C32, 42), x = filled("x", C32, 3), indices = device("indices", I32, {1, 3, 5});
      ok(cusparseCgemvi(h, op, 5, 6, alpha(C32), a, 7, 3, x, indices, beta(C32), filled("y", C32, 6), ONE, work));
    });
  }
}

void sparse_products() {
  const auto product = [](Shape a, Choice alg = {}, double kept = 0, Operation on_a = N, Operation on_b = N) {
    Shape b = a, c = a;
    a.rows = b.rows = c.rows = 8;
    b.name = "B", c.name = "C";
    const Sparse left(a), right(b);
    return spgemm(on_a, on_b, left, right, Sparse(c), a.type, alg, kept);
  };
  for (int alg = 0; alg < 7; ++alg) ask(words("SpGEMM algorithm", alg), [&] { ok(product({}, {alg})); });
  for (const auto format : kFormats)
    ask(words("SpGEMM", format), [&] { ok(product({.format = format, .type = C64})); });
  ASK(product({.base = ONE}));
  ASK(product({.index = X64}));
  ASK(product({.type = F16}));
  ASK(product({.batch = 2}));
  ASK(product({.is_unsorted = true}));
  ASK(product({.has_duplicates = true}));
  ASK(product({}, {}, 0, T, N));
  ASK(product({}, {}, 0, N, T));
  ASK(product({.columns = 6}));
  ask("SpGEMM with beta, into its own pattern", [] {
    const Sparse a({.rows = 2, .columns = 2, .is_dominant = true}),
        c({.rows = 2, .columns = 2, .is_dominant = true, .name = "C"});
    cusparseSpGEMMDescr_t plan;
    cusparseSpGEMM_createDescr(&plan);
    const auto with = [&](auto call, double factor, auto... rest) {
      return ok(call(h, N, N, host(F32, factor), a, a, beta(), c, F32, Choice{}, plan, rest...));
    };
    with(cusparseSpGEMM_workEstimation, 2, &bytes, nullptr),
        with(cusparseSpGEMM_workEstimation, 2, &bytes, room(bytes));
    int64_t products = 0;
    ok(cusparseSpGEMM_getNumProducts(plan, &products)), note(products);
    with(cusparseSpGEMM_compute, 2, &bytes, nullptr), with(cusparseSpGEMM_compute, 2, &bytes, room(bytes));
    with(cusparseSpGEMM_copy, 4);
  });
  ask("SpGEMM with indices of two widths", [] {
    const Sparse a({.rows = 8}), b({.rows = 8, .index = X64});
    ok(spgemm(N, N, a, b, Sparse({.rows = 8, .name = "C"})));
  });
  ask("SpGEMM with no entries", [] {
    Sparse a({.rows = 8});
    const Sparse b = a;
    a.count = 0, a.outer = device("offsets", I32, Numbers(9));
    ok(spgemm(N, N, a, b, Sparse({.rows = 8, .name = "C"})));
  });
  ASK(spgemm(N, N, Sparse({.columns = 0}), Sparse({.rows = 0}), Sparse({.name = "C"})));
  for (const int alg : {0, 1, 2, 3}) {
    ask(words("SpGEMMreuse", alg), [&] {
      const Sparse a({.rows = 8}), b({.rows = 8, .name = "B"}), c({.rows = 8, .name = "C"});
      cusparseSpGEMMDescr_t plan;
      cusparseSpGEMM_createDescr(&plan);
      const auto with = [&](auto call, auto... rest) { return call(h, N, N, a, b, c, Choice{alg}, plan, rest...); };
      size_t second, third;
      ok(steps({STEP(with(cusparseSpGEMMreuse_workEstimation, &bytes, nullptr)),
                STEP(with(cusparseSpGEMMreuse_workEstimation, &bytes, room(bytes))),
                STEP(with(cusparseSpGEMMreuse_nnz, &bytes, nullptr, &second, nullptr, &third, nullptr)),
                STEP(with(cusparseSpGEMMreuse_nnz, &bytes, room(bytes), &second, room(second), &third, room(third))),
                STEP(make_room(c)), STEP(with(cusparseSpGEMMreuse_copy, &bytes, nullptr)),
                STEP(with(cusparseSpGEMMreuse_copy, &bytes, room(bytes))),
                STEP(note_changes(),
                     cusparseSpGEMMreuse_compute(h, N, N, alpha(), a, b, beta(), c, F32, Choice{alg}, plan))}));
    });
  }
  for (const auto base : {ZERO, ONE}) {
    ask(words("Zcsrgeam2 base", int(base)), [&] {
      const Sparse a({.type = C64, .base = base}), b({.type = C64, .base = base, .name = "B"});
      const Pointer offsets = filled("offsets", I32, 7);
      int count = 0;
      ok(cusparseXcsrgeam2Nnz(h, 6, 8, described(base), a.count, a.outer, a.inner, described(base), b.count, b.outer,
                              b.inner, described(base), offsets, &count, work));
      note(count), note_changes();
      const Pointer values = filled("values", C64, count), indices = filled("indices", I32, count);
      ok(cusparseZcsrgeam2(h, 6, 8, alpha(C64), described(base), a.count, a.values, a.outer, a.inner, beta(C64),
                           described(base), b.count, b.values, b.outer, b.inner, described(base), values, offsets,
                           indices, work));
    });
  }
}

void solves() {
  for (const auto format : kFormats) {
    for (const auto op : {N, T, H}) {
      for (int kind = 0; kind < (format == CSR ? 4 : 1); ++kind) {
        const Type type = op == H ? C64 : F32;
        const auto triangle = [&] {
          const Sparse a(square(format, type));
          int fill = kind % 2, diagonal = kind / 2;
          cusparseSpMatSetAttribute(a, CUSPARSE_SPMAT_FILL_MODE, &fill, sizeof fill);
          cusparseSpMatSetAttribute(a, CUSPARSE_SPMAT_DIAG_TYPE, &diagonal, sizeof diagonal);
          return a.made;
        };
        ask(words("SpSV", format, op, kind),
            [&] { ok(spsv(op, triangle(), vector("x", 6, type), vector("y", 6, type), type)); });
        ask(words("SpSM", format, op, kind),
            [&] { ok(spsm(op, N, triangle(), matrix("B", 6, 3, type), matrix("C", 6, 3, type), type)); });
      }
    }
  }
  const auto solved = [](Shape shape) {
    shape.columns = 6, shape.is_dominant = true;
    return spsv(N, Sparse(shape), vector("x", 6), vector("y", 6));
  };
  ASK(solved({.base = ONE, .index = X64}));
  ASK(solved({.is_unsorted = true}));
  ASK(solved({.missing_pivot = 4}));
  ASK(solved({.zero_pivot = 4}));
  ASK(solved({.batch = 2}));
  ASK(spsv(N, Sparse({}), vector("x", 6), vector("y", 6)));
  ASK(spsv(N, Sparse(square()), vector("x", 7), vector("y", 6)));
  ASK(spsv(H, Sparse(square()), vector("x", 6), vector("y", 6)));
  ASK(spsm(N, T, Sparse(square()), matrix("B", 3, 6), matrix("C", 6, 3)));
  ASK(spsm(N, H, Sparse(square(CSR, C32)), matrix("B", 3, 6, C32), matrix("C", 6, 3, C32), C32));
  ASK(spsm(N, N, Sparse(square()), matrix("B", 6, 3, F32, ROW), matrix("C", 6, 3)));
  ASK(spsm(N, N, Sparse(square()), matrix("B", 6, 3, F32, ROW), matrix("C", 6, 3, F32, ROW)));
  ASK(spsm(N, N, Sparse(square()), matrix("B", 6, 3), matrix("C", 6, 2)));
  ASK(spsm(N, N, Sparse(square()), matrix("B", 6, 3, F32, COL, 2), matrix("C", 6, 3, F32, COL, 2)));
  for (const auto op : {N, T}) {
    for (const int part : {-1, 0, 1}) {
      const auto change = [&](const Sparse& a, auto update, auto plan) -> int {
        const Pointer values = filled("new", F32, a.count);
        if (part >= 0) return update(h, plan, values, Choice{part});
        return cudaMemcpy(a.values, values, a.count * sizeof(float), cudaMemcpyDeviceToDevice);
      };
      ask(words("SpSV", op, "with new values", part), [&] {
        const Sparse a(square());
        ok(spsv(op, a, vector("x", 6), vector("y", 6), F32,
                [&](auto plan) { return change(a, cusparseSpSV_updateMatrix, plan); }));
      });
      ask(words("SpSM", op, "with new values", part), [&] {
        const Sparse a(square());
        ok(spsm(op, N, a, matrix("B", 6, 2), matrix("C", 6, 2), F32,
                [&](auto plan) { return change(a, cusparseSpSM_updateMatrix, plan); }));
      });
    }
  }
  ASK(spsm(N, N, Sparse({.columns = 6, .is_dominant = true, .missing_pivot = 2}), matrix("B", 6, 3),
           matrix("C", 6, 3)));
  ASK(spsv(N, Sparse({.rows = 0, .columns = 0}), vector("x", 0), vector("y", 0)));
  ASK(spsv(N, Sparse(square()), nullptr, nullptr));
  ASK(spsm(N, N, Sparse(square()), nullptr, nullptr));
  ask("SpSV with no analysis", [] {
    const Sparse a(square());
    const Vector x = vector("x", 6), y = vector("y", 6);
    cusparseSpSVDescr_t plan;
    cusparseSpSV_createDescr(&plan);
    ok(cusparseSpSV_bufferSize(h, N, alpha(), a, x, y, F32, {}, plan, &bytes));
    ok(cusparseSpSV_solve(h, N, alpha(), a, x, y, F32, {}, plan));
  });
}

void bands() {
  // The elements outside the matrix are 0, as the manual asks. Members of a batch are `step` apart in each row.
  const auto band = [](const Type& type, int offset, int m, int batch = 1, bool is_interleaved = false) {
    Numbers numbers = drawn(offset + 9, m * batch * type.parts);
    for (size_t at = 0; at < numbers.size(); ++at) {
      const int element = at / type.parts, column = (is_interleaved ? element / batch : element % m) + offset;
      numbers[at] = column < 0 || column >= m ? 0 : offset == 0 ? numbers[at] + 16 : numbers[at];
    }
    return device(words("band", offset), type, numbers);
  };
  const auto tridiagonal = [&](auto call, const Type& type, int m, int n, int leading) {
    return call(h, m, n, band(type, -1, m), band(type, 0, m), band(type, 1, m), filled("B", type, 30), leading, work);
  };
  ASK(tridiagonal(cusparseSgtsv2, F32, 7, 3, 9));
  ASK(tridiagonal(cusparseZgtsv2, C64, 7, 1, 7));
  ASK(tridiagonal(cusparseDgtsv2_nopivot, F64, 7, 3, 9));
  ASK(tridiagonal(cusparseSgtsv2, F32, 2, 1, 2));
  ASK(tridiagonal(cusparseSgtsv2, F32, 1, 1, 1));
  ASK(tridiagonal(cusparseSgtsv2, F32, 0, 1, 1));
  ASK(tridiagonal(cusparseSgtsv2, F32, 7, 0, 7));
  ASK(tridiagonal(cusparseSgtsv2, F32, 7, -1, 7));
  ASK(tridiagonal(cusparseSgtsv2, F32, 7, 1, 6));
  ASK(tridiagonal(cusparseSgtsv2_nopivot, F32, 2, 1, 2));
  ASK(cusparseSgtsv2_bufferSizeExt(h, 2, 1, work, work, work, work, 2, &bytes));
  ASK(cusparseSgtsv2_bufferSizeExt(h, 7, 1, nullptr, nullptr, nullptr, nullptr, 7, &bytes));
  ASK(cusparseSgtsv2(h, 4, 1, device("dl", F32, {0, 1, 1, 1}), device("d", F32, {0, 0, 0, 0}),
                     device("du", F32, {2, 2, 2, 0}), filled("B", F32, 4), 4, work));
  const auto strided = [&](int m, int batch, int stride) {
    return cusparseCgtsv2StridedBatch(h, m, band(C32, -1, m, 3), band(C32, 0, m, 3), band(C32, 1, m, 3),
                                      filled("x", C32, 18), batch, stride, work);
  };
  ASK(strided(6, 3, 6));
  ASK(strided(2, 3, 2));
  ASK(strided(6, 0, 6));
  ASK(strided(6, 3, 5));
  // The card may leave anything in the diagonals.
  for (const int m : {6, 2, 1}) {
    for (int alg = 0; alg < 4; ++alg) {
      ask(words("interleaved", m, alg), [&] {
        const auto own = [&](int offset) { return band(F64, offset, m, 3, true); };
        const Pointer three[] = {own(-1), own(0), own(1)}, five[] = {own(-2), own(-1), own(0), own(1), own(2)};
        arrays.clear();
        ok(cusparseDgtsvInterleavedBatch(h, alg, m, three[0], three[1], three[2], filled("x", F64, 18), 3, work));
        if (alg == 0)
          ok(cusparseDgpsvInterleavedBatch(h, alg, m, five[0], five[1], five[2], five[3], five[4], filled("y", F64, 18),
                                           3, work));
      });
    }
  }
}

void blocks() {
  for (const auto direction : {BY_ROW, BY_COLUMN}) {
    for (const auto op : {N, T, H}) {
      const int d = direction;
      const auto base = d == 0 ? ZERO : ONE;
      ask(words("Cbsrmv and Cbsrmm", d, op), [&] {
        const Sparse a({.format = BSR, .type = C32, .base = base});
        ok(cusparseCbsrmv(h, direction, op, 3, 4, a.count, alpha(C32), described(base), a.values, a.outer, a.inner, 2,
                          filled("x", C32, 8), beta(C32), filled("y", C32, 8)));
        for (const auto on_a : {N, T})
          ok(cusparseCbsrmm(h, direction, on_a, op, 3, 3, 4, a.count, alpha(C32), described(base), a.values, a.outer,
                            a.inner, 2, filled("B", C32, 72), 9, beta(C32), filled("C", C32, 27), 9));
      });
      for (int kind = 0; kind < 4; kind += 1 + 2 * d) {
        ask(words("Zbsrsv2 and Zbsrsm2", d, op, kind), [&] {
          const Sparse a({.format = BSR, .columns = 6, .type = C64, .base = base, .is_dominant = true});
          const cusparseMatDescr_t traits = described(base, kind % 2, kind / 2);
          bsrsv2Info_t one;
          cusparseCreateBsrsv2Info(&one);
          ok(cusparseZbsrsv2_bufferSize(h, direction, op, 3, a.count, traits, a.values, a.outer, a.inner, 2, one,
                                        &small_bytes));
          ok(cusparseZbsrsv2_analysis(h, direction, op, 3, a.count, traits, a.values, a.outer, a.inner, 2, one, LEVELS,
                                      work));
          ok(cusparseZbsrsv2_solve(h, direction, op, 3, a.count, alpha(C64), traits, a.values, a.outer, a.inner, 2, one,
                                   filled("f", C64, 6), filled("x", C64, 6), LEVELS, work));
          const Operation on_x = d == 0 ? N : T;
          bsrsm2Info_t many;
          cusparseCreateBsrsm2Info(&many);
          ok(cusparseZbsrsm2_bufferSize(h, direction, op, on_x, 3, 2, a.count, traits, a.values, a.outer, a.inner, 2,
                                        many, &small_bytes));
          ok(cusparseZbsrsm2_analysis(h, direction, op, on_x, 3, 2, a.count, traits, a.values, a.outer, a.inner, 2,
                                      many, LEVELS, work));
          ok(cusparseZbsrsm2_solve(h, direction, op, on_x, 3, 2, a.count, alpha(C64), traits, a.values, a.outer,
                                   a.inner, 2, many, filled("B", C64, 42), 7, filled("X", C64, 42), 7, LEVELS, work));
        });
      }
    }
  }
  const auto multiplied = [](int rows, int side, int type, int leading) {
    const Sparse a({});
    note(cusparseSbsrmv(h, BY_ROW, N, rows, 8, a.count, alpha(), described(ZERO, 0, 0, type), a.values, a.outer,
                        a.inner, side, filled("x", F32, 8), beta(), filled("y", F32, 6)));
    return cusparseSbsrmm(h, BY_ROW, N, N, rows, 2, 8, a.count, alpha(), described(ZERO, 0, 0, type), a.values, a.outer,
                          a.inner, side, filled("B", F32, 16), leading, beta(), filled("C", F32, 16), 8);
  };
  ASK(multiplied(6, 1, 0, 8));
  ASK(multiplied(6, 0, 0, 8));
  ASK(multiplied(-1, 2, 0, 16));
  ASK(multiplied(0, 2, 0, 16));
  ASK(multiplied(0, 2, 1, 16));
  ASK(multiplied(6, 1, 0, 7));
  const auto pivots = [](Shape shape, int type = 0, int diagonal = 0) {
    shape.format = BSR, shape.columns = 6, shape.is_dominant = true;
    const Sparse a(shape);
    const cusparseMatDescr_t traits = described(a.base, 0, diagonal, type);
    bsrsv2Info_t info;
    cusparseCreateBsrsv2Info(&info);
    int position = 99;
    ok(cusparseSbsrsv2_bufferSize(h, BY_ROW, N, 6 / a.side, a.count, traits, a.values, a.outer, a.inner, a.side, info,
                                  &small_bytes));
    ok(cusparseSbsrsv2_analysis(h, BY_ROW, N, 6 / a.side, a.count, traits, a.values, a.outer, a.inner, a.side, info,
                                LEVELS, work));
    ok(cusparseXbsrsv2_zeroPivot(h, info, &position)), note(position);
    ok(cusparseSbsrsv2_solve(h, BY_ROW, N, 6 / a.side, a.count, alpha(), traits, a.values, a.outer, a.inner, a.side,
                             info, filled("f", F32, 6), room(24), LEVELS, work));
    ok(cusparseXbsrsv2_zeroPivot(h, info, &position)), note(position);
    return cusparseDestroyBsrsv2Info(info);
  };
  ASK(pivots({.side = 1}));
  ASK(pivots({.missing_pivot = 1}));
  ASK(pivots({.base = ONE, .zero_pivot = 1}));
  ASK(pivots({.missing_pivot = 2, .zero_pivot = 1}));
  ASK(pivots({.missing_pivot = 1}, 0, 1));
  ASK(pivots({}, 1));
  ASK(pivots({}, 3));
}

void factors() {
  // The values after a zero pivot are not compared.
  const auto factor = [](auto create, auto size, auto analyse, auto factorise, auto zero_pivot, auto info,
                         const Sparse& a, auto... arguments) {
    int position = 99;
    create(&info);
    ok(size(h, arguments..., info, &small_bytes));
    ok(analyse(h, arguments..., info, LEVELS, work));
    ok(zero_pivot(h, info, &position)), note(position);
    ok(factorise(h, arguments..., info, LEVELS, work));
    ok(zero_pivot(h, info, &position)), note(position);
    if (a.missing_pivot >= 0 || a.zero_pivot >= 0) arrays.clear();
  };
#define FACTOR(Stem, stem, ...)                                                                                 \
  factor(cusparseCreate##Stem##Info, cusparseZ##stem##_bufferSize, cusparseZ##stem##_analysis, cusparseZ##stem, \
         cusparseX##stem##_zeroPivot, stem##Info_t{}, a, __VA_ARGS__)
  const std::pair<const char*, Shape> variants[] = {{"plain", {}},
                                                    {"base 1 by column", {.base = ONE, .order = COL}},
                                                    {"missing", {.base = ONE, .missing_pivot = 2}},
                                                    {"zero first", {.zero_pivot = 0}},
                                                    {"zero later", {.zero_pivot = 1}}};
  for (const auto& variant : variants) {
    Shape csr = variant.second;
    csr.rows = 8, csr.type = C64, csr.is_dominant = true;
    Shape bsr = csr;
    bsr.format = BSR;
    const auto direction = csr.order == ROW ? BY_ROW : BY_COLUMN;
    ask(words("Zcsrilu02", variant.first), [&] {
      const Sparse a(csr);
      FACTOR(Csrilu02, csrilu02, 8, a.count, described(a.base), a.values, a.outer, a.inner);
    });
    ask(words("Zcsric02", variant.first), [&] {
      const Sparse a(csr);
      FACTOR(Csric02, csric02, 8, a.count, described(a.base), a.values, a.outer, a.inner);
    });
    ask(words("Zbsrilu02", variant.first), [&] {
      const Sparse a(bsr);
      FACTOR(Bsrilu02, bsrilu02, direction, 4, a.count, described(a.base), a.values, a.outer, a.inner, 2);
    });
    ask(words("Zbsric02", variant.first), [&] {
      const Sparse a(bsr);
      FACTOR(Bsric02, bsric02, direction, 4, a.count, described(a.base), a.values, a.outer, a.inner, 2);
    });
  }
  for (const int row : {0, 5}) {
    ask(words("Scsrilu02 with a boost", row), [&] {
      const Sparse a({.columns = 6, .is_dominant = true, .zero_pivot = row});
      csrilu02Info_t info;
      cusparseCreateCsrilu02Info(&info);
      int position = 99;
      ok(cusparseScsrilu02_numericBoost(h, info, 1, host(F64, 2), host(F32, 8)));
      ok(cusparseScsrilu02_bufferSize(h, 6, a.count, described(), a.values, a.outer, a.inner, info, &small_bytes));
      ok(cusparseScsrilu02_analysis(h, 6, a.count, described(), a.values, a.outer, a.inner, info, LEVELS, work));
      ok(cusparseScsrilu02(h, 6, a.count, described(), a.values, a.outer, a.inner, info, LEVELS, work));
      ok(cusparseXcsrilu02_zeroPivot(h, info, &position)), note(position);
    });
  }
  ask("Scsrilu02_analysis refused", [] {
    const Sparse a(square());
    csrilu02Info_t info;
    cusparseCreateCsrilu02Info(&info);
    ok(cusparseScsrilu02_analysis(h, 6, a.count, described(ZERO, 0, 0, 1), a.values, a.outer, a.inner, info, LEVELS,
                                  work));
  });
}

void conversions() {
  const auto holey = [](const Type& type) {
    Numbers numbers = drawn(5, 48 * type.parts);
    for (double& number : numbers) number = std::abs(number) == 3 ? number : 0;
    return device("dense", type, numbers);
  };
  for (const auto format : kFormats) {
    for (const auto order : {COL, ROW}) {
      ask(words("DenseToSparse", format, order), [&] {
        const Type type = order == COL ? F32 : C64;
        Dense a;
        cusparseCreateDnMat(&a, 6, 8, order == COL ? 6 : 8, holey(type), type, order);
        ok(to_sparse(
            a,
            Sparse(
                {.format = format, .type = type, .base = order == COL ? ZERO : ONE, .index = order == COL ? X32 : X64}),
            true));
      });
    }
  }
  ASK(to_dense(Sparse({}), matrix("B", 6, 7)));
  ASK(to_dense(Sparse({.batch = 2}), matrix("B", 6, 8, F32, COL, 2)));
  ASK(to_sparse(matrix("B", 6, 7), Sparse({})));
  const auto transposed = [](const Shape& shape, int action = 1, int alg = 1) {
    const Sparse a(shape);
    const Pointer values = filled("values", a.type, a.count), offsets = filled("offsets", I32, 9),
                  rows = filled("rows", I32, a.count);
    const auto with = [&](auto call, auto last) {
      return call(h, a.rows, a.columns, a.count, a.values, a.outer, a.inner, values, offsets, rows, a.type,
                  Choice{action}, a.base, Choice{alg}, last);
    };
    return steps({STEP(with(cusparseCsr2cscEx2_bufferSize, &bytes)), STEP(with(cusparseCsr2cscEx2, room(bytes)))});
  };
  for (const Type& type : kTypes) ask(words("Csr2cscEx2", type), [&] { ok(transposed({.type = type})); });
  ASK(transposed({.base = ONE, .is_unsorted = true, .has_duplicates = true}));
  ASK(transposed({}, 0));
  ASK(transposed({}, 2));
  ASK(transposed({}, 1, 0));
  ASK(transposed({}, 1, 2));
  ASK(transposed({.rows = 0}));
  ASK(cusparseCsr2cscEx2(h, 2, 3, 0, work, device("offsets", I32, {0, 0, 0}), work, work, filled("starts", I32, 4),
                         work, F32, Choice{1}, ZERO, Choice{1}, work));
  ASK(cusparseXcsrsort(h, 1, 3, 2, described(), device("offsets", I32, {0, 2}), device("columns", I32, {0, 2}), nullptr,
                       work));
  ASK(cusparseXcoosortByRow(h, 3, 3, 2, device("rows", I32, {2, 0}), device("columns", I32, {0, 1}), nullptr, work));
  ASK(cusparseXcsrgeam2Nnz(h, 2, 2, described(), 0, device("A", I32, {0, 0, 0}), nullptr, described(), 0,
                           device("B", I32, {0, 0, 0}), nullptr, described(), filled("C", I32, 3), &small_bytes, work));
  ASK(cusparseXcoo2csr(h, Sparse({.format = COO, .base = ONE}).outer, 10, 6, filled("offsets", I32, 7), ONE));
  ASK(cusparseXcoo2csr(h, nullptr, 0, 6, filled("offsets", I32, 7), ZERO));
  ASK(cusparseXcoo2csr(h, work, 0, 0, filled("offsets", I32, 2), ZERO));
  ASK(cusparseXcoo2csr(h, work, -1, 6, work, ZERO));
  ASK(cusparseXcoo2csr(h, device("rows", I32, {0, 1, 1, 3, 3}), 5, 3, filled("offsets", I32, 4), ZERO));
  ASK(cusparseXcsr2coo(h, device("offsets", I32, {1, 3, 3, 6}), 5, 3, filled("rows", I32, 5), ONE));
  ASK(cusparseXcsr2coo(h, device("offsets", I32, {0, 2, 2, 3}), 5, 3, filled("rows", I32, 5), ZERO));
  ASK(cusparseCreateIdentityPermutation(h, 5, filled("p", I32, 6)));
  ASK(cusparseCreateIdentityPermutation(h, -1, work));
  for (const auto format : {CSR, CSC}) {
    ask(words("sort", format), [&] {
      const Sparse a({.format = format, .base = ONE, .is_unsorted = true, .has_duplicates = true});
      ok((format == CSR ? cusparseXcsrsort : cusparseXcscsort)(h, 6, 8, a.count, described(ONE), a.outer, a.inner,
                                                               filled("P", I32, a.count), work));
    });
  }
  for (const bool is_by_row : {true, false}) {
    ask(words("sort coo", is_by_row ? "by row" : "by column"), [&] {
      const Pointer rows = device("rows", I32, {2, 0, 2, 1, 0, 2}),
                    columns = device("columns", I32, {3, 3, 0, 1, 1, 0});
      ok((is_by_row ? cusparseXcoosortByRow : cusparseXcoosortByColumn)(
          h, 3, 4, 6, rows, columns, device("P", I32, {10, 11, 12, 13, 14, 15}), work));
    });
  }
  int total = 0;
  for (const auto direction : {BY_ROW, BY_COLUMN}) {
    ask(words("Cnnz", int(direction)), [&] {
      ok(cusparseCnnz(h, direction, 5, 8, described(), holey(C32), 6, filled("counts", I32, 8), &total)), note(total);
    });
    for (const int width : {3, 2}) {
      ask(words("csr to blocks and back", int(direction), width), [&] {
        const Sparse a({.rows = 5});
        const cusparseMatDescr_t zero = described(), one = described(ONE);
        const Pointer offsets = filled("offsets", I32, 3);
        ok(width == 3
               ? cusparseXcsr2bsrNnz(h, direction, 5, 8, zero, a.outer, a.inner, 3, one, offsets, &total)
               : cusparseXcsr2gebsrNnz(h, direction, 5, 8, zero, a.outer, a.inner, one, offsets, 3, 2, &total, work));
        note(total), note_changes();
        const Pointer values = filled("values", F32, total * 3 * width), indices = filled("indices", I32, total);
        ok(width == 3 ? cusparseScsr2bsr(h, direction, 5, 8, zero, a.values, a.outer, a.inner, 3, one, values, offsets,
                                         indices)
                      : cusparseScsr2gebsr(h, direction, 5, 8, zero, a.values, a.outer, a.inner, one, values, offsets,
                                           indices, 3, 2, work));
        const Pointer back = filled("back", F32, total * 3 * width), starts = filled("starts", I32, 7),
                      columns = filled("columns", I32, total * 3 * width);
        ok(width == 3
               ? cusparseSbsr2csr(h, direction, 2, 3, one, values, offsets, indices, 3, zero, back, starts, columns)
               : cusparseSgebsr2csr(h, direction, 2, 4, one, values, offsets, indices, 3, 2, zero, back, starts,
                                    columns));
      });
    }
  }
  ASK(cusparseSnnz(h, BY_ROW, 5, 8, described(), work, 4, work, &total));
  ask("Snnz with its total on the device", [&] {
    ok(cusparseSnnz(h, BY_ROW, 6, 8, described(), holey(F32), 6, work, filled("host mode", I32, 1)));
    cusparseSetPointerMode(h, CUSPARSE_POINTER_MODE_DEVICE);
    ok(cusparseSnnz(h, BY_ROW, 6, 8, described(), holey(F32), 6, work, filled("device mode", I32, 1)));
  });
  for (const float tolerance : {0, 2, -1}) {
    ask(words("Dcsr2csr_compress", int(tolerance)), [&] {
      Sparse a({.type = F64, .base = ONE});
      Numbers sizes = drawn(1, a.count);  // The card counts negative values, and then leaves them out.
      for (double& size : sizes) size = std::max(size, 0.0);
      a.values = device("A", F64, sizes);
      const Pointer counts = filled("counts", I32, 6);
      if (!ok(cusparseDnnz_compress(h, 6, described(ONE), a.values, a.outer, counts, &total, tolerance))) return;
      const Pointer values = filled("values", F64, total), indices = filled("indices", I32, total),
                    offsets = filled("offsets", I32, 7);
      ok(cusparseDcsr2csr_compress(h, 6, 8, described(ONE), a.values, a.inner, a.outer, a.count, counts, values,
                                   indices, offsets, tolerance));
    });
    ask(words("Cnnz_compress", int(tolerance)), [&] {
      const Sparse a({.type = C32});
      ok(cusparseCnnz_compress(h, 6, described(), a.values, a.outer, filled("counts", I32, 6), &total, {tolerance, 1}));
    });
  }
  ask("Snnz_compress with NaN", [&] {
    ok(cusparseSnnz_compress(h, 1, described(), device("A", F32, {NAN, 0, -2, 1}), device("offsets", I32, {0, 4}),
                             filled("counts", I32, 1), &total, 1)),
        note(total);
  });
}

// The status of the calls, and then of the capture's end.
void captures() {
  const auto captured = [](const char* label, const std::function<std::function<int()>()>& prepare) {
    ask(words("captured", label), [&] {
      const std::function<int()> calls = prepare();
      cudaStream_t stream;
      cudaStreamCreate(&stream);
      cusparseSetStream(h, stream);
      cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
      ok(calls());
      cudaGraph_t graph;
      cudaGraphExec_t launched;
      if (ok(cudaStreamEndCapture(stream, &graph)) && cudaGraphInstantiate(&launched, graph) == 0)
        cudaGraphLaunch(launched, stream);
      cudaGetLastError();
      cusparseSetStream(h, nullptr);
    });
  };
#define CAPTURED(label, ...)                                  \
  captured(label, [] {                                        \
    const Sparse a(square()), c({.columns = 6, .name = "C"}); \
    const Vector x = vector("x", 6), y = vector("y", 6);      \
    const Dense b = matrix("B", 6, 6), d = matrix("D", 6, 6); \
    const auto few = sparse_vector();                         \
    const Vector eight = vector("z", 8);                      \
    return [=]() -> int { return __VA_ARGS__; };              \
  })
  CAPTURED("SpMV", spmv(N, a, x, y));
  CAPTURED("SpMM", spmm(N, N, a, b, d));
  CAPTURED("SDDMM", sddmm(N, N, b, d, a));

  CAPTURED("SparseToDense", to_dense(a, d));
  CAPTURED("SpVV", cusparseSpVV(h, N, few, eight, alpha(), F32, work));
  CAPTURED("DenseToSparse", cusparseDenseToSparse_analysis(h, b, c, {}, work));
  CAPTURED("Sgtsv2", cusparseSgtsv2(h, 3, 1, a.values, a.values, a.values, work, 3, room(1 << 20)));
  CAPTURED("XcoosortByRow", cusparseXcoosortByRow(h, 6, 6, 3, a.inner, c.inner, work, room(1 << 20)));
  CAPTURED("Xcsr2coo", cusparseXcsr2coo(h, a.outer, a.count, 6, work, ZERO));
  CAPTURED("Xcoo2csr", cusparseXcoo2csr(h, a.outer, 2, 6, work, ZERO));

  CAPTURED("Xcsrgeam2Nnz", cusparseXcsrgeam2Nnz(h, 6, 6, described(), a.count, a.outer, a.inner, described(), c.count,
                                                c.outer, c.inner, described(), room(256), &small_bytes, work));
  CAPTURED("Xcsrsort", cusparseXcsrsort(h, 6, 6, a.count, described(), a.outer, a.inner, work, room(1 << 20)));
  captured("SpSM_solve", [] {
    const Descriptor a = Sparse(square());
    const Dense b = matrix("B", 6, 2), c = matrix("C", 6, 2);
    cusparseSpSMDescr_t plan;
    cusparseSpSM_createDescr(&plan);
    cusparseSpSM_bufferSize(h, N, N, alpha(), a, b, c, F32, {}, plan, &bytes);
    cusparseSpSM_analysis(h, N, N, alpha(), a, b, c, F32, {}, plan, work), cudaDeviceSynchronize();
    return [=] { return cusparseSpSM_solve(h, N, N, alpha(), a, b, c, F32, {}, plan); };
  });
  for (const bool is_analysis : {true, false}) {
    captured(is_analysis ? "SpSV_analysis" : "SpSV_solve", [&] {
      const Descriptor a = Sparse(square());
      const Vector x = vector("x", 6), y = vector("y", 6);
      cusparseSpSVDescr_t plan;
      cusparseSpSV_createDescr(&plan);
      cusparseSpSV_bufferSize(h, N, alpha(), a, x, y, F32, {}, plan, &bytes);
      const auto analyse = [=] { return cusparseSpSV_analysis(h, N, alpha(), a, x, y, F32, {}, plan, work); };
      if (!is_analysis) analyse(), cudaDeviceSynchronize();
      return [=] { return is_analysis ? analyse() : cusparseSpSV_solve(h, N, alpha(), a, x, y, F32, {}, plan); };
    });
  }
  CAPTURED("Snnz", cusparseSnnz(h, BY_ROW, 2, 2, described(), a.values, 2, work, &small_bytes));
}

int main() {
  ask_all([] {
    for (const auto group : {descriptors, products, vectors, sparse_products, solves, bands, blocks, factors,
                             conversions, algorithms, types, captures})
      group();
  });
}

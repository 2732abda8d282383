// cusolverSp's direct solvers, and the two helpers that prepare a matrix for them on the host.
#include <numeric>
#include <set>

#include "in_program/api/cusolver/routine.h"
#include "in_program/api/cusparse/handles.h"
#include "in_program/api/stream_work.h"
#include "in_program/lapack/band.h"
#include "machine/sm/fault.h"
#include "records/stand_ins.h"
// It must come after them.
#include <cusolverSp.h>

namespace wg::api::cusolver {
namespace {

using SparseHandle = cusolverSpHandle_t;

struct HostMemory final : hooks::StandInMemory {
  u8* reach(const hooks::Lines& lines) override {
    check_on_host(lines.operand, pointer_to<u8>(lines.address));
    return pointer_to<u8>(lines.address);
  }
};

// Returns the base of its indices.
int checked_base(SparseHandle handle, i64 m, i64 nnz, cusparseMatDescr_t description) {
  object_at<SparseLibrary>(handle);
  const cusparse::MatrixTraits& traits = cusparse::traits_at(description);
  check({rule(kNoInfo, traits.type == CUSPARSE_MATRIX_TYPE_GENERAL, "the matrix's type must be general")},
        CUSOLVER_STATUS_MATRIX_TYPE_NOT_SUPPORTED);
  check({within(kNoInfo, "m", m, 1), within(kNoInfo, "nnz", nnz, 1)});
  return traits.base;
}

void run_on_host(const blas::Job& job) {
  records::note_stand_in(called().name());
  HostMemory memory;
  try {
    job.run(blas::Member(memory, 0), 0);
  } catch (const sm::Fault& fault) {
    refuse(CUSOLVER_STATUS_INVALID_VALUE, fault.cause, "correct the indices or their base");
  }
}

template <bool kIsPositive, bool kIsOnHost>
void solve_sparse(SparseHandle handle, i64 m, i64 nnz, cusparseMatDescr_t description, const void* values,
                  const int* row_starts, const int* columns, const void* b, double tolerance, int /*reorder*/, void* x,
                  int* singularity) {
  const Type type = called().type;
  const lapack::SparseSystem system{.values = Operand::vector("csrVal", type, values, nnz),
                                    .row_starts = Operand::vector("csrRowPtr", kInt32, row_starts, m + 1),
                                    .columns = Operand::vector("csrColInd", kInt32, columns, nnz),
                                    .base = checked_base(handle, m, nnz, description),
                                    .is_positive = kIsPositive,
                                    .b = Operand::vector("b", type, b, m),
                                    .x = Operand::vector("x", type, x, m),
                                    .tolerance = tolerance,
                                    .singularity = host_integer()};
  check_on_host("singularity", singularity);
  if (kIsOnHost) {
    run_on_host(lapack::solve_in_band(system));
  } else {
    cudaStream_t stream = object_at<SparseLibrary>(handle).stream;
    const std::shared_ptr<driver::Stream> awaited = uncaptured_stream(stream);
    queue(lapack::solve_in_band(system), stream);
    awaited->drain();
  }
  *singularity = static_cast<int>(value_of(system.singularity));
  // This one alone counts from 1 on the card.
  if (kIsPositive && !kIsOnHost && *singularity >= 0) ++*singularity;
}

// The places in `columns` of one row's entries.
std::pair<int, int> places_of(int start, int end, int base, int nnz) {
  require_valid(base <= start && start <= end && end - base <= nnz, "a row lies outside csrColIndA");
  return {start - base, end - base};
}

void is_symmetric(SparseHandle handle, int m, int nnz, cusparseMatDescr_t description, const int* starts,
                  const int* ends, const int* columns, int* result) {
  const int base = checked_base(handle, m, nnz, description);
  for (const int* each : {starts, ends, columns}) check_on_host("an array of indices", each);
  std::set<std::pair<i64, i64>> pattern;
  for (int row = 0; row < m; ++row) {
    for (auto [place, end] = places_of(starts[row], ends[row], base, nnz); place < end; ++place)
      pattern.emplace(row, i64{columns[place]} - base);
  }
  out(result) = std::ranges::all_of(pattern, [&](auto entry) { return pattern.contains({entry.second, entry.first}); });
}

// Where each number stands in it.
std::vector<int> inverse_of(const int* permutation, int count) {
  std::vector<int> inverse(static_cast<size_t>(count), -1);
  for (int i = 0; i < count; ++i) {
    const auto number = static_cast<size_t>(permutation[i]);
    require_valid(number < inverse.size() && inverse[number] < 0, "p or q is no permutation of the numbers from 0");
    inverse[number] = i;
  }
  return inverse;
}

void permute_size(SparseHandle handle, int m, int /*n*/, int nnz, cusparseMatDescr_t description, const int* /*starts*/,
                  const int* /*columns*/, const int* /*p*/, const int* /*q*/, size_t* bytes) {
  checked_base(handle, m, nnz, description);
  out(bytes) = kWorkspace;
}

// The pattern becomes that of A(p, q), and `map` moves with its entries.
void permute(SparseHandle handle, int m, int n, int nnz, cusparseMatDescr_t description, int* starts, int* columns,
             const int* p, const int* q, int* map, void* /*buffer*/) {
  const int base = checked_base(handle, m, nnz, description);
  check({within(kNoInfo, "n", n, 1)});
  for (const int* each : std::initializer_list<const int*>{starts, columns, p, q, map})
    check_on_host("an array of indices", each);
  const std::vector<int> new_rows = inverse_of(p, m), new_columns = inverse_of(q, n);
  std::vector<std::array<int, 3>> entries;
  for (int row = 0; row < m; ++row) {
    for (auto [place, end] = places_of(starts[row], starts[row + 1], base, nnz); place < end; ++place) {
      const auto column = static_cast<size_t>(i64{columns[place]} - base);
      require_valid(column < new_columns.size(), "a column lies outside the matrix");
      entries.push_back({new_rows[static_cast<size_t>(row)], new_columns[column], map[place]});
    }
  }
  std::ranges::sort(entries);
  std::fill_n(starts + 1, m, 0);
  starts[0] = base;
  for (const auto& [row, column, origin] : entries) {
    ++starts[row + 1];
    *columns++ = column + base;
    *map++ = origin;
  }
  std::partial_sum(starts, starts + m + 1, starts);
}

}  // namespace

#define WG_SPARSE(stem, body)                          \
  WG_LIBRARY(cusolverSpS##stem, body, kSingle);        \
  WG_LIBRARY(cusolverSpD##stem, body, kDouble);        \
  WG_LIBRARY(cusolverSpC##stem, body, kSingleComplex); \
  WG_LIBRARY(cusolverSpZ##stem, body, kDoubleComplex)
WG_SPARSE(csrlsvqr, (solve_sparse<false, false>));
WG_SPARSE(csrlsvchol, (solve_sparse<true, false>));
WG_SPARSE(csrlsvqrHost, (solve_sparse<false, true>));
WG_SPARSE(csrlsvluHost, (solve_sparse<false, true>));
WG_SPARSE(csrlsvcholHost, (solve_sparse<true, true>));

WG_LIBRARY(cusolverSpXcsrissymHost, is_symmetric);
WG_LIBRARY(cusolverSpXcsrperm_bufferSizeHost, permute_size);
WG_LIBRARY(cusolverSpXcsrpermHost, permute);

}  // namespace wg::api::cusolver

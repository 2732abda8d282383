// Eigenvalues and eigenvectors. Each of the card's methods gets the same from LAPACK, but keeps its own rules and info.
#include "in_program/api/cusolver/routine.h"
#include "in_program/lapack/spectra.h"

namespace wg::api::cusolver {
namespace {

using Handle = cusolverDnHandle_t;
using FillMode = cublasFillMode_t;
using Mode = cusolverEigMode_t;
using lapack::HermitianProblem;

HermitianProblem by_jacobi(HermitianProblem problem, bool is_batched = false) {
  problem.is_jacobis = true;
  problem.keeps_a = is_batched;
  problem.divergence = {is_batched ? 0 : problem.a.rows() + 1};
  problem.info_before_b = 0;
  return problem;
}

// The arguments that all the Hermitian routines have.
struct Hermitian {
  Mode jobz;
  FillMode uplo;
  i64 n;
  void* a;
  i64 lda;
  void* w;

  // With the infos for jobz, uplo and lda. That for n follows uplo's.
  void check(const Routine& routine, int for_jobz, int for_uplo, int for_lda) const {
    routine.check({either(for_jobz, "jobz", jobz), either(for_uplo, "uplo", uplo), size(for_uplo - 1, "n", n),
                   leading(for_lda, "lda", lda, n)});
  }
  HermitianProblem problem(const Routine& routine) const {
    return {.a = routine.hermitian("A", a, n, lda, uplo)
                     .strided(static_cast<i64>(static_cast<u64>(lda) * static_cast<u64>(n))),
            .values = routine.reals("W", w, n).strided(n),
            .wants_vectors = jobz == CUSOLVER_EIG_MODE_VECTOR,
            .divergence = {.for_nan = 1, .for_infinity = 0}};
  }
};

// Which of the eigenvalues are wanted.
struct Choice {
  cusolverEigRange_t range;
  double vl, vu;
  i64 il, iu;

  Rule is_known(int info) const { return within(info, "range", range, CUSOLVER_EIG_RANGE_ALL, CUSOLVER_EIG_RANGE_V); }
  // The infos for il and iu follow that for vu.
  lapack::Range checked(const Routine& routine, i64 n, int for_vu) const {
    if (range == CUSOLVER_EIG_RANGE_ALL) return {};
    if (range == CUSOLVER_EIG_RANGE_V) {
      routine.check({rule(for_vu, n == 0 || vl < vu, "vu must be above vl")});
      return {.lowest = vl, .highest = vu};
    }
    routine.check(
        {within(for_vu - 1, "il", il, 1, std::max<i64>(n, 1)), within(for_vu - 2, "iu", iu, std::min(n, il), n)});
    return {il - 1, iu};
  }
};

void solve_eigenproblem(const Routine& routine, const HermitianProblem& problem) {
  if (problem.a.rows() == 0) return routine.write_info();
  routine.refuse_capture();
  routine.run(lapack::solve_hermitian(problem, routine.batch()));
}

template <class Integer>
void solve_for_range(const Routine& routine, HermitianProblem problem, const lapack::Range& range, Integer* meig) {
  check_on_host("meig", meig);
  *meig = 0;
  if (problem.a.rows() == 0) return routine.write_info();
  routine.refuse_capture();
  problem.range = range;
  const Operand& count = problem.count_in_range.emplace(host_integer());
  routine.run_and_wait(lapack::solve_hermitian(problem, routine.batch()));
  *meig = static_cast<Integer>(value_of(count));
}

HermitianProblem generalised(const Routine& routine, cusolverEigType_t itype, const Hermitian& given, void* b, i64 ldb,
                             int for_uplo) {
  routine.check({within(-1, "itype", itype, CUSOLVER_EIG_TYPE_1, CUSOLVER_EIG_TYPE_3)});
  given.check(routine, -2, for_uplo, for_uplo - 3);
  routine.check({leading(for_uplo - 5, "ldb", ldb, given.n)});
  HermitianProblem problem = given.problem(routine);
  problem.b = routine.hermitian("B", b, given.n, ldb, given.uplo);
  problem.form = itype;
  problem.info_before_b = given.n;
  return problem;
}

void syevd(Handle handle, Mode jobz, FillMode uplo, i64 n, void* a, i64 lda, void* w, void* /*work*/, int /*lwork*/,
           int* info) {
  const Routine routine(handle, info);
  const Hermitian given{jobz, uplo, n, a, lda, w};
  given.check(routine, -1, -2, -5);
  solve_eigenproblem(routine, given.problem(routine));
}

void syevj(Handle handle, Mode jobz, FillMode uplo, i64 n, void* a, i64 lda, void* w, void* /*work*/, int /*lwork*/,
           int* info, syevjInfo_t settings) {
  const Routine routine(handle, info);
  object_at<Jacobi>(settings).was_batched = false;
  const Hermitian given{jobz, uplo, n, a, lda, w};
  given.check(routine, -1, -2, -5);
  solve_eigenproblem(routine, by_jacobi(given.problem(routine)));
}

void syevj_batched(Handle handle, Mode jobz, FillMode uplo, i64 n, void* a, i64 lda, void* w, void* /*work*/,
                   int /*lwork*/, int* info, syevjInfo_t settings, i64 batch) {
  const Routine routine(handle, info);
  object_at<Jacobi>(settings).was_batched = true;
  if (n == 0 || batch <= 0) return;
  const Hermitian given{jobz, uplo, n, a, lda, w};
  given.check(routine, -1, -2, -5);
  routine.run(lapack::solve_hermitian(by_jacobi(given.problem(routine), true), routine.batch(batch)));
}

void syevdx(Handle handle, Mode jobz, cusolverEigRange_t range, FillMode uplo, i64 n, void* a, i64 lda, double vl,
            double vu, i64 il, i64 iu, int* meig, void* w, void* /*work*/, int /*lwork*/, int* info) {
  const Routine routine(handle, info);
  const Hermitian given{jobz, uplo, n, a, lda, w};
  const Choice choice{range, vl, vu, il, iu};
  routine.check({choice.is_known(-2)});
  given.check(routine, -1, -3, -6);
  solve_for_range(routine, given.problem(routine), choice.checked(routine, n, -8), meig);
}

void sygvd(Handle handle, cusolverEigType_t itype, Mode jobz, FillMode uplo, i64 n, void* a, i64 lda, void* b, i64 ldb,
           void* w, void* /*work*/, int /*lwork*/, int* info) {
  const Routine routine(handle, info);
  solve_eigenproblem(routine, generalised(routine, itype, {jobz, uplo, n, a, lda, w}, b, ldb, -3));
}

void sygvj(Handle handle, cusolverEigType_t itype, Mode jobz, FillMode uplo, i64 n, void* a, i64 lda, void* b, i64 ldb,
           void* w, void* /*work*/, int /*lwork*/, int* info, syevjInfo_t settings) {
  const Routine routine(handle, info);
  object_at<Jacobi>(settings).was_batched = false;
  solve_eigenproblem(routine, by_jacobi(generalised(routine, itype, {jobz, uplo, n, a, lda, w}, b, ldb, -3)));
}

void sygvdx(Handle handle, cusolverEigType_t itype, Mode jobz, cusolverEigRange_t range, FillMode uplo, i64 n, void* a,
            i64 lda, void* b, i64 ldb, double vl, double vu, i64 il, i64 iu, int* meig, void* w, void* /*work*/,
            int /*lwork*/, int* info) {
  const Routine routine(handle, info);
  const Choice choice{range, vl, vu, il, iu};
  routine.check({choice.is_known(-3)});
  const HermitianProblem problem = generalised(routine, itype, {jobz, uplo, n, a, lda, w}, b, ldb, -4);
  solve_for_range(routine, problem, choice.checked(routine, n, -11), meig);
}

void xsyevd(Handle handle, cusolverDnParams_t /*params*/, Mode jobz, FillMode uplo, i64 n, cudaDataType type, void* a,
            i64 lda, cudaDataType type_of_w, void* w, cudaDataType compute, void* /*work*/, size_t /*bytes*/,
            void* /*host_work*/, size_t /*host_bytes*/, int* info) {
  const Routine routine(handle, info, type);
  const Hermitian given{jobz, uplo, n, a, lda, w};
  given.check(routine, -2, -3, -7);
  routine.check({types(0, type, {compute}, {type_of_w})});
  solve_eigenproblem(routine, given.problem(routine));
}

void xsyev_batched(Handle handle, cusolverDnParams_t /*params*/, Mode jobz, FillMode uplo, i64 n, cudaDataType type,
                   void* a, i64 lda, cudaDataType type_of_w, void* w, cudaDataType compute, void* /*work*/,
                   size_t /*bytes*/, void* /*host_work*/, size_t /*host_bytes*/, int* info, i64 batch) {
  const Routine routine(handle, info, type);
  const Hermitian given{jobz, uplo, n, a, lda, w};
  given.check(routine, -2, -3, -7);
  routine.check({within(-16, "batchSize", batch, 1), types(0, type, {compute}, {type_of_w})});
  if (n == 0) return routine.write_info();
  routine.run(lapack::solve_hermitian(given.problem(routine), routine.batch(batch)));
}

void xsyevdx(Handle handle, cusolverDnParams_t /*params*/, Mode jobz, cusolverEigRange_t range, FillMode uplo, i64 n,
             cudaDataType type, void* a, i64 lda, void* vl, void* vu, i64 il, i64 iu, i64* meig, cudaDataType type_of_w,
             void* w, cudaDataType compute, void* /*work*/, size_t /*bytes*/, void* /*host_work*/,
             size_t /*host_bytes*/, int* info) {
  const Routine routine(handle, info, type);
  const auto bound = [&](std::string_view name, const void* place) {
    double value = 0;
    if (range != CUSOLVER_EIG_RANGE_V) return value;
    check_on_host(name, place);
    blas::widen(routine.type().number, static_cast<const u8*>(place), &value, 1);
    return value;
  };
  const Hermitian given{jobz, uplo, n, a, lda, w};
  const Choice choice{range, bound("vl", vl), bound("vu", vu), il, iu};
  routine.check({choice.is_known(-3), types(0, type, {compute}, {type_of_w})});
  given.check(routine, -2, -4, -8);
  solve_for_range(routine, given.problem(routine), choice.checked(routine, n, -10), meig);
}

// The types of A, W, VL, VR and the computation. A real matrix may have a complex W.
Rule general_types(std::array<cudaDataType, 5> given) {
  const auto [a, w, left, right, compute] = given;
  const bool is_widened = (a == CUDA_R_32F && w == CUDA_C_32F) || (a == CUDA_R_64F && w == CUDA_C_64F);
  return types(kNoInfo, a, {is_widened ? a : w, left, right, compute});
}

void check_general(Mode jobvl, Mode jobvr, i64 n, i64 lda, i64 ldvl, i64 ldvr, int status) {
  check({rule(kNoInfo, jobvl != CUSOLVER_EIG_MODE_VECTOR, "it finds no left eigenvectors")},
        CUSOLVER_STATUS_INTERNAL_ERROR);
  check({size(kNoInfo, "n", n), leading(kNoInfo, "lda", lda, n), leading(kNoInfo, "ldvl", ldvl, 1),
         leading(kNoInfo, "ldvr", ldvr, jobvr == CUSOLVER_EIG_MODE_VECTOR ? n : 1)},
        status);
}

void xgeev_size(Handle handle, cusolverDnParams_t /*params*/, Mode jobvl, Mode jobvr, i64 n, cudaDataType type,
                const void* /*a*/, i64 lda, cudaDataType type_of_w, const void* /*w*/, cudaDataType type_of_vl,
                const void* /*vl*/, i64 ldvl, cudaDataType type_of_vr, const void* /*vr*/, i64 ldvr,
                cudaDataType compute, size_t* bytes, size_t* host_bytes) {
  check({general_types({type, type_of_w, type_of_vl, type_of_vr, compute})});
  check_general(jobvl, jobvr, n, lda, ldvl, ldvr, CUSOLVER_STATUS_INVALID_VALUE);
  give_size<kHandle>(handle, bytes, host_bytes);
}

void xgeev(Handle handle, cusolverDnParams_t /*params*/, Mode jobvl, Mode jobvr, i64 n, cudaDataType type, void* a,
           i64 lda, cudaDataType type_of_w, void* w, cudaDataType type_of_vl, void* /*vl*/, i64 ldvl,
           cudaDataType type_of_vr, void* vr, i64 ldvr, cudaDataType compute, void* /*work*/, size_t /*bytes*/,
           void* /*host_work*/, size_t /*host_bytes*/, int* info) {
  const Routine routine(handle, info, type);
  check({general_types({type, type_of_w, type_of_vl, type_of_vr, compute})});
  check_general(jobvl, jobvr, n, lda, ldvl, ldvr, CUSOLVER_STATUS_INTERNAL_ERROR);
  check({within(kNoInfo, "n", n, 1, Operand::kAll / 2)}, CUSOLVER_STATUS_INTERNAL_ERROR);
  routine.refuse_capture();
  const Type of_values = type_of(type_of_w);
  lapack::GeneralProblem problem{.a = routine.matrix("A", a, n, n, lda),
                                 .values = Operand::vector("W", of_values, w, of_values.is_complex ? n : 2 * n),
                                 .has_nan = host_integer()};
  if (jobvr == CUSOLVER_EIG_MODE_VECTOR) problem.right_vectors = routine.matrix("VR", vr, n, n, ldvr);
  routine.run_and_wait(lapack::solve_general(problem, routine.batch()));
  if (value_of(problem.has_nan) != 0) refuse(CUSOLVER_STATUS_INTERNAL_ERROR, "A has a NaN", "give it a finite matrix");
}

}  // namespace

WG_FOUR_TYPES(WG_SIZED, syevd, heevd, syevd, kHandle | kOrder);
WG_FOUR_TYPES(WG_SIZED, syevdx, heevdx, syevdx, kHandle | kOrder);
WG_FOUR_TYPES(WG_SIZED, syevj, heevj, syevj, kHandle | kOrder);
WG_FOUR_TYPES(WG_SIZED, syevjBatched, heevjBatched, syevj_batched, kHandle | kOrder);
WG_FOUR_TYPES(WG_SIZED, sygvd, hegvd, sygvd, kHandle | kOrder | kFill);
WG_FOUR_TYPES(WG_SIZED, sygvdx, hegvdx, sygvdx, kHandle | kOrder | kFill);
WG_FOUR_TYPES(WG_SIZED, sygvj, hegvj, sygvj, kHandle | kOrder | kFill);

WG_SIZED(cusolverDnXsyevd, xsyevd, kHandle | kTypes);
WG_SIZED(cusolverDnXsyevBatched, xsyev_batched, kHandle | kTypes);
WG_SIZED(cusolverDnXsyevdx, xsyevdx, kHandle | kTypes);
WG_LIBRARY(cusolverDnXgeev, xgeev);
WG_LIBRARY(cusolverDnXgeev_bufferSize, xgeev_size);

}  // namespace wg::api::cusolver

// The singular value decomposition. Each of the card's methods gets the same from LAPACK, but keeps its own rules.
#include "in_program/api/cusolver/routine.h"
#include "in_program/lapack/spectra.h"

namespace wg::api::cusolver {
namespace {

using Handle = cusolverDnHandle_t;
using Mode = cusolverEigMode_t;
using lapack::SingularProblem;

constexpr i64 kLargestBatched = 32;

// The arguments that all these routines have.
struct Arguments {
  i64 m, n;
  const void* a;
  i64 lda;
  const void *s, *u;
  i64 ldu;
  const void* v;
  i64 ldv;

  i64 order() const { return std::min(m, n); }
  // The infos follow that for m, as in gesvdj.
  void check(const Routine& routine, int for_m) const {
    routine.check({size(for_m, "m", m), size(for_m - 1, "n", n), leading(for_m - 3, "lda", lda, m),
                   leading(for_m - 6, "ldu", ldu, m), leading(for_m - 8, "ldv", ldv, n)});
  }
  // With all the vectors if `is_full`, and else with `rank` of them.
  SingularProblem problem(const Routine& routine, Mode jobz, i64 rank, bool is_full) const {
    SingularProblem made{routine.matrix("A", a, m, n, lda), routine.reals("S", s, rank)};
    if (jobz != CUSOLVER_EIG_MODE_VECTOR) return made;
    made.left = routine.matrix("U", u, m, is_full ? m : rank, ldu);
    made.right = routine.matrix("V", v, n, is_full ? n : rank, ldv);
    return made;
  }
};

SingularProblem strided(SingularProblem problem, i64 of_a, i64 of_s, i64 of_u, i64 of_v) {
  problem.a.batch_step = of_a;
  problem.values.batch_step = of_s;
  if (problem.left) problem.left->batch_step = of_u;
  if (problem.right) problem.right->batch_step = of_v;
  return problem;
}

Rule letter(int info, std::string_view name, signed char job, std::string_view letters) {
  if (letters.find(static_cast<char>(job)) != std::string_view::npos) return {};
  return {info, text("{} is none of the letters {}", name, letters)};
}

Rule is_tall(std::optional<int> info, i64 m, i64 n) {
  return rule(info, m >= n, "A must not have more columns than rows");
}

void iterate(const Routine& routine, signed char jobu, signed char jobvt, const Arguments& given) {
  const auto [m, n, a, lda, s, u, ldu, vt, ldvt] = given;
  const auto has_own_place = [](signed char job) { return job == 'A' || job == 'S'; };
  routine.check({letter(-1, "jobu", jobu, "ASON"), letter(-2, "jobvt", jobvt, jobu == 'O' ? "ASN" : "ASON"),
                 size(-3, "m", m), size(-4, "n", n), leading(-6, "lda", lda, m),
                 leading(-9, "ldu", ldu, has_own_place(jobu) ? m : 1),
                 leading(-11, "ldvt", ldvt,
                         jobvt == 'A'   ? n
                         : jobvt == 'S' ? given.order()
                                        : 1)});
  if (given.order() == 0) return routine.write_info();
  routine.check({is_tall(0, m, n)});
  routine.refuse_capture();
  SingularProblem problem = given.problem(routine, CUSOLVER_EIG_MODE_NOVECTOR, n, false);
  problem.divergence = {n};
  if (has_own_place(jobu)) problem.left = routine.matrix("U", u, m, jobu == 'A' ? m : n, ldu);
  if (has_own_place(jobvt)) problem.right = routine.matrix("VT", vt, n, n, ldvt).transposed(true);
  if (jobu == 'O') problem.left = problem.a;
  if (jobvt == 'O') problem.right = routine.matrix("A", a, n, n, lda).transposed(true);
  routine.run(lapack::solve_singular(problem, routine.batch()));
}

void gesvd(Handle handle, signed char jobu, signed char jobvt, i64 m, i64 n, void* a, i64 lda, void* s, void* u,
           i64 ldu, void* vt, i64 ldvt, void* /*work*/, int /*lwork*/, void* /*rwork*/, int* info) {
  iterate(Routine(handle, info), jobu, jobvt, {m, n, a, lda, s, u, ldu, vt, ldvt});
}

void xgesvd_size(Handle handle, cusolverDnParams_t /*params*/, signed char /*jobu*/, signed char /*jobvt*/, i64 m,
                 i64 n, cudaDataType type, const void* /*a*/, i64 /*lda*/, cudaDataType type_of_s, const void* /*s*/,
                 cudaDataType type_of_u, const void* /*u*/, i64 /*ldu*/, cudaDataType type_of_vt, const void* /*vt*/,
                 i64 /*ldvt*/, cudaDataType compute, size_t* bytes, size_t* host_bytes) {
  check({types(kNoInfo, type, {type_of_u, type_of_vt, compute}, {type_of_s}), is_tall(kNoInfo, m, n)});
  give_size<kNothing>(handle, bytes, host_bytes);
}

void xgesvd(Handle handle, cusolverDnParams_t /*params*/, signed char jobu, signed char jobvt, i64 m, i64 n,
            cudaDataType type, void* a, i64 lda, cudaDataType type_of_s, void* s, cudaDataType type_of_u, void* u,
            i64 ldu, cudaDataType type_of_vt, void* vt, i64 ldvt, cudaDataType compute, void* /*work*/,
            size_t /*bytes*/, void* /*host_work*/, size_t /*host_bytes*/, int* info) {
  const Routine routine(handle, info, type);
  check({types(kNoInfo, type, {type_of_u, type_of_vt, compute}, {type_of_s})});
  iterate(routine, jobu, jobvt, {m, n, a, lda, s, u, ldu, vt, ldvt});
}

void gesvdj(Handle handle, Mode jobz, int econ, i64 m, i64 n, void* a, i64 lda, void* s, void* u, i64 ldu, void* v,
            i64 ldv, void* /*work*/, int /*lwork*/, int* info, gesvdjInfo_t settings) {
  const Routine routine(handle, info);
  object_at<Jacobi>(settings).was_batched = false;
  if (m == 0 || n == 0) return;
  const Arguments given{m, n, a, lda, s, u, ldu, v, ldv};
  routine.check({either(-1, "jobz", jobz)});
  given.check(routine, -3);
  routine.refuse_capture(CUSOLVER_STATUS_EXECUTION_FAILED);
  SingularProblem problem = given.problem(routine, jobz, given.order(), econ == 0);
  problem.divergence = {given.order() + 1};
  problem.is_jacobis = true;
  routine.run(lapack::solve_singular(problem, routine.batch()));
}

void gesvdj_batched(Handle handle, Mode jobz, i64 m, i64 n, void* a, i64 lda, void* s, void* u, i64 ldu, void* v,
                    i64 ldv, void* /*work*/, int lwork, int* info, gesvdjInfo_t settings, i64 batch) {
  const Routine routine(handle, info);
  object_at<Jacobi>(settings).was_batched = true;
  if (m == 0 || n == 0 || batch == 0) return routine.write_info();
  const Arguments given{m, n, a, lda, s, u, ldu, v, ldv};
  routine.check(
      {either(-1, "jobz", jobz), within(-2, "m", m, 0, kLargestBatched), within(-3, "n", n, 0, kLargestBatched)});
  given.check(routine, -2);
  routine.check({size(-15, "batchSize", batch), within(-12, "lwork", lwork, kWorkspace)});
  SingularProblem problem = given.problem(routine, jobz, given.order(), true);
  problem.keeps_a = m == n;
  problem.is_jacobis = true;
  routine.run(lapack::solve_singular(strided(problem, lda * n, given.order(), ldu * m, ldv * n), routine.batch(batch)));
}

void gesvda(Handle handle, Mode jobz, i64 rank, i64 m, i64 n, const void* a, i64 lda, i64 stride_a, void* s,
            i64 stride_s, void* u, i64 ldu, i64 stride_u, void* v, i64 ldv, i64 stride_v, void* /*work*/, int lwork,
            int* info, double* residuals, i64 batch) {
  require_valid(handle != nullptr, "the handle is null");
  const Routine routine(handle, info);
  if (rank == 0 || batch == 0) return routine.write_info();
  routine.check({either(-1, "jobz", jobz), within(-2, "rank", rank, 0, n), is_tall(-3, m, n),
                 leading(-6, "lda", lda, m), leading(-11, "ldu", ldu, m), leading(-14, "ldv", ldv, n),
                 size(-20, "batchSize", batch), within(-17, "lwork", lwork, kWorkspace)});
  routine.refuse_capture();
  const Arguments given{m, n, a, lda, s, u, ldu, v, ldv};
  SingularProblem problem = strided(given.problem(routine, jobz, rank, false), stride_a, stride_s, stride_u, stride_v);
  problem.keeps_a = true;
  problem.tells_of_zeros = true;
  problem.is_jacobis = true;
  if (residuals == nullptr) return routine.run(lapack::solve_singular(problem, routine.batch(batch)));
  check_on_host("h_R_nrmF", residuals);
  const Operand& kept = problem.residual.emplace(Operand::on_host(kDouble, batch).strided(1));
  routine.run_and_wait(lapack::solve_singular(problem, routine.batch(batch)));
  std::memcpy(residuals, kept.host_bytes->data(), kept.host_bytes->size());
}

void xgesvdp(Handle handle, cusolverDnParams_t /*params*/, Mode jobz, int econ, i64 m, i64 n, cudaDataType type,
             void* a, i64 lda, cudaDataType type_of_s, void* s, cudaDataType type_of_u, void* u, i64 ldu,
             cudaDataType type_of_v, void* v, i64 ldv, cudaDataType compute, void* /*work*/, size_t /*bytes*/,
             void* /*host_work*/, size_t /*host_bytes*/, int* info, double* perturbation) {
  const Routine routine(handle, info, type);
  const Arguments given{m, n, a, lda, s, u, ldu, v, ldv};
  routine.check({types(kNoInfo, type, {type_of_u, type_of_v, compute}, {type_of_s}), size(kNoInfo, "n", n)});
  check_on_host("h_err_sigma", perturbation);
  *perturbation = 0;
  routine.check({either(-1, "jobz", jobz)});
  given.check(routine, -3);
  if (given.order() == 0) return routine.write_info();
  routine.refuse_capture();
  SingularProblem problem = given.problem(routine, jobz, given.order(), econ == 0);
  problem.keeps_a = m < n;
  problem.divergence = {1};
  routine.run(lapack::solve_singular(problem, routine.batch()));
}

// What gesvdr samples. The stand-in finds the largest singular values exactly.
struct RandomSampling {
  cusolverDnParams_t params;
  signed char jobu, jobv;
  i64 k, p, niters;

  // The card reports the last argument that is wrong.
  void check(const Routine& routine, const Arguments& given) const {
    routine.check({leading(-19, "ldVrand", given.ldv, given.n), leading(-16, "ldUrand", given.ldu, given.m),
                   leading(-11, "lda", given.lda, given.m), size(-8, "niters", niters), size(-7, "p", p),
                   rule(-7, i128{k} + p <= given.order(), "k + p must be at most m and n"), size(-6, "k", k),
                   letter(-3, "jobv", jobv, "SNsn"), letter(-2, "jobu", jobu, "SNsn"),
                   rule(-1, params != nullptr, "params is null")});
  }
};

void xgesvdr_size(Handle handle, cusolverDnParams_t params, signed char jobu, signed char jobv, i64 m, i64 n, i64 k,
                  i64 p, i64 niters, cudaDataType type, const void* a, i64 lda, cudaDataType type_of_s, const void* s,
                  cudaDataType type_of_u, const void* u, i64 ldu, cudaDataType type_of_v, const void* v, i64 ldv,
                  cudaDataType compute, size_t* bytes, size_t* host_bytes) {
  RandomSampling{params, jobu, jobv, k, p, niters}.check(Routine(handle, nullptr), {m, n, a, lda, s, u, ldu, v, ldv});
  check({types(kNoInfo, type, {type_of_u, type_of_v, compute}, {type_of_s})});
  give_size<kNothing>(bytes, host_bytes);
}

void xgesvdr(Handle handle, cusolverDnParams_t params, signed char jobu, signed char jobv, i64 m, i64 n, i64 k, i64 p,
             i64 niters, cudaDataType type, void* a, i64 lda, cudaDataType type_of_s, void* s, cudaDataType type_of_u,
             void* u, i64 ldu, cudaDataType type_of_v, void* v, i64 ldv, cudaDataType compute, void* /*work*/,
             size_t /*bytes*/, void* /*host_work*/, size_t /*host_bytes*/, int* info) {
  const Routine routine(handle, info, type);
  const Arguments given{m, n, a, lda, s, u, ldu, v, ldv};
  routine.check({types(-20, compute), types(0, type, {type_of_u, type_of_v, compute}, {type_of_s})});
  RandomSampling{params, jobu, jobv, k, p, niters}.check(routine, given);
  if (k == 0) return routine.write_info();
  routine.refuse_capture();
  SingularProblem problem = given.problem(routine, CUSOLVER_EIG_MODE_VECTOR, k, false);
  problem.keeps_a = true;
  if (jobu == 'N' || jobu == 'n') problem.left.reset();
  if (jobv == 'N' || jobv == 'n') problem.right.reset();
  routine.run(lapack::solve_singular(problem, routine.batch()));
}

}  // namespace

WG_FOUR_TYPES(WG_SIZED, gesvd, gesvd, gesvd, kNothing);
WG_FOUR_TYPES(WG_SIZED, gesvdj, gesvdj, gesvdj, kHandle | kSides);
WG_FOUR_TYPES(WG_SIZED, gesvdjBatched, gesvdjBatched, gesvdj_batched, kHandle);
WG_FOUR_TYPES(WG_SIZED, gesvdaStridedBatched, gesvdaStridedBatched, gesvda, kNothing);

WG_LIBRARY(cusolverDnXgesvd, xgesvd);
WG_LIBRARY(cusolverDnXgesvd_bufferSize, xgesvd_size);
WG_SIZED(cusolverDnXgesvdp, xgesvdp, kHandle | kTypes);
WG_LIBRARY(cusolverDnXgesvdr, xgesvdr);
WG_LIBRARY(cusolverDnXgesvdr_bufferSize, xgesvdr_size);

}  // namespace wg::api::cusolver

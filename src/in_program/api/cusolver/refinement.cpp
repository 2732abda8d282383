// gesv and gels, which on a card refine a solution of lower precision. Here they solve in FP64, and need no iteration.
#include "in_program/api/cusolver/routine.h"
#include "in_program/lapack/lu.h"
#include "in_program/lapack/reflectors.h"

namespace wg::api::cusolver {
namespace {

using Handle = cusolverDnHandle_t;

// The count of iterations that tells of a singular matrix.
constexpr int kSingularSystem = -5, kSingularFit = -3;

struct Settings {
  static constexpr int kIfMissing = CUSOLVER_STATUS_IRS_PARAMS_NOT_INITIALIZED;
  static constexpr std::string_view kName = "the object of IRS parameters";

  cusolverIRSRefinement_t refinement = CUSOLVER_IRS_REFINE_NOT_SET;
  cusolverPrecType_t main{}, lowest{};
  int most_iterations = 50;
};

struct Outcome {
  static constexpr int kIfMissing = CUSOLVER_STATUS_IRS_INFOS_NOT_INITIALIZED;
  static constexpr std::string_view kName = "the object of IRS infos";

  int iterations = 0, most_iterations = 0;
};

// A is m by n. Without `is_fit`, it is square.
struct System {
  bool is_fit;
  i64 m, n, nrhs;
  void* a;
  i64 lda;
  int* ipiv;
  void* b;
  i64 ldb;
  void* x;
  i64 ldx;

  // With the infos for the first size, lda, ldb and ldx.
  void check(const Routine& routine, std::array<int, 4> infos, int status) const {
    const int for_n = infos[0] - (is_fit ? 1 : 0);
    routine.check(
        {size(infos[0], is_fit ? "m" : "n", m), within(for_n, "n", n, 0, m), size(for_n - 1, "nrhs", nrhs),
         leading(infos[1], "lda", lda, m), leading(infos[2], "ldb", ldb, m), leading(infos[3], "ldx", ldx, n)},
        status);
  }
  void check_named(const Routine& routine) const {
    check(routine, is_fit ? std::array{-1, -5, -7, -9} : std::array{-1, -4, -7, -9},
          CUSOLVER_STATUS_IRS_PARAMS_INVALID);
  }
  bool is_empty() const { return n == 0 || nrhs == 0; }

  // Returns the count of iterations.
  int solve(const Routine& routine, size_t bytes) const {
    cusolver::check({rule(kNoInfo, bytes >= kWorkspace, "the workspace is too small")},
                    CUSOLVER_STATUS_INVALID_WORKSPACE);
    routine.refuse_capture();
    const Operand matrix = routine.matrix("A", a, m, n, lda), given = routine.matrix("B", b, m, nrhs, ldb);
    const Operand solution = routine.matrix("X", x, n, nrhs, ldx), is_singular = host_integer();
    routine.run_and_wait(
        is_fit
            ? lapack::fit(matrix, given, solution, is_singular, -CUSOLVER_STATUS_IRS_MATRIX_SINGULAR, routine.batch())
            : lapack::solve_system(matrix, pivots_at(ipiv, n), given, solution, is_singular, routine.batch()));
    return value_of(is_singular) == 0 ? 0 : is_fit ? kSingularFit : kSingularSystem;
  }
};

void solve_named(Handle handle, const System& system, size_t bytes, int* iterations, int* info) {
  const Routine routine(handle, info);
  system.check_named(routine);
  if (system.is_empty()) return;
  check_on_host("iter", iterations);
  *iterations = system.solve(routine, bytes);
}

void gesv(Handle handle, i64 n, i64 nrhs, void* a, i64 lda, int* ipiv, void* b, i64 ldb, void* x, i64 ldx,
          void* /*work*/, size_t bytes, int* iterations, int* info) {
  solve_named(handle, {false, n, n, nrhs, a, lda, ipiv, b, ldb, x, ldx}, bytes, iterations, info);
}

void gels(Handle handle, i64 m, i64 n, i64 nrhs, void* a, i64 lda, void* b, i64 ldb, void* x, i64 ldx, void* /*work*/,
          size_t bytes, int* iterations, int* info) {
  solve_named(handle, {true, m, n, nrhs, a, lda, nullptr, b, ldb, x, ldx}, bytes, iterations, info);
}

void gesv_size(Handle handle, i64 n, i64 nrhs, void* a, i64 lda, int* ipiv, void* b, i64 ldb, void* x, i64 ldx,
               void* /*work*/, size_t* bytes) {
  System{false, n, n, nrhs, a, lda, ipiv, b, ldb, x, ldx}.check_named(Routine(handle, nullptr));
  out(bytes) = kWorkspace;
}

void gels_size(Handle handle, i64 m, i64 n, i64 nrhs, void* a, i64 lda, void* b, i64 ldb, void* x, i64 ldx,
               void* /*work*/, size_t* bytes) {
  System{true, m, n, nrhs, a, lda, nullptr, b, ldb, x, ldx}.check_named(Routine(handle, nullptr));
  out(bytes) = kWorkspace;
}

std::optional<Type> main_type(const Settings& settings) {
  switch (settings.main) {
    case CUSOLVER_R_64F: return kDouble;
    case CUSOLVER_R_32F: return kSingle;
    case CUSOLVER_C_64F: return kDoubleComplex;
    case CUSOLVER_C_32F: return kSingleComplex;
    default: return std::nullopt;
  }
}

// The enumeration has the real precisions from FP64 down, and then the complex.
Rule has_precisions(const Settings& settings) {
  const auto lowest = settings.lowest;
  const bool is_known = (lowest >= CUSOLVER_R_64F && lowest <= CUSOLVER_R_TF32) ||
                        (lowest >= CUSOLVER_C_64F && lowest <= CUSOLVER_C_TF32);
  return rule(kNoInfo, main_type(settings) && is_known,
              "the main or the lowest precision is not set to one that it takes");
}

Rule precisions_fit(const Settings& settings) {
  const auto last = settings.main < CUSOLVER_C_64F ? CUSOLVER_R_TF32 : CUSOLVER_C_TF32;
  return rule(kNoInfo, settings.lowest >= settings.main && settings.lowest <= last,
              "the lowest precision does not go with the main one");
}

bool uses_gmres(const Settings& settings) { return settings.refinement > CUSOLVER_IRS_REFINE_CLASSICAL; }

Rule is_preconditioned(const Settings& settings) {
  return rule(kNoInfo, settings.refinement != CUSOLVER_IRS_REFINE_GMRES_NOPCOND, "GMRES needs a preconditioner");
}

Rule gmres_has_one_column(const Settings& settings, i64 nrhs) {
  return rule(kNoInfo, !uses_gmres(settings) || nrhs <= 1, "GMRES takes one right-hand side");
}

void solve_with(Handle handle, cusolverDnIRSParams_t params, cusolverDnIRSInfos_t infos, const System& system,
                size_t bytes, int* iterations, int* info) {
  const Settings& settings = object_at<Settings>(params);
  Outcome& outcome = object_at<Outcome>(infos);
  check({has_precisions(settings), precisions_fit(settings)}, CUSOLVER_STATUS_IRS_PARAMS_INVALID_PREC);
  check({rule(kNoInfo, settings.refinement != CUSOLVER_IRS_REFINE_NOT_SET, "the refinement solver is not set")},
        CUSOLVER_STATUS_IRS_PARAMS_INVALID_REFINE);
  check({within(kNoInfo, "the most iterations", settings.most_iterations, 1)},
        CUSOLVER_STATUS_IRS_PARAMS_INVALID_MAXITER);
  const Routine routine(handle, info, main_type(settings).value_or(kDouble));
  routine.check(
      {is_preconditioned(settings), rule(-1, !system.is_fit || !uses_gmres(settings), "gels has no GMRES"),
       gmres_has_one_column(settings, system.nrhs),
       rule(-5, !system.is_fit || system.m < 0 || (system.n >= 0 && system.n <= system.m), "n must be from 0 to m")},
      CUSOLVER_STATUS_IRS_NOT_SUPPORTED);
  system.check(routine, system.is_fit ? std::array{-4, -8, -11, -13} : std::array{-4, -7, -10, -12},
               CUSOLVER_STATUS_SUCCESS);
  check_on_host("niters", iterations);
  *iterations = system.is_empty() ? 0 : system.solve(routine, bytes);
  outcome = {*iterations, settings.most_iterations};
}

void xgesv(Handle handle, cusolverDnIRSParams_t params, cusolverDnIRSInfos_t infos, i64 n, i64 nrhs, void* a, i64 lda,
           void* b, i64 ldb, void* x, i64 ldx, void* /*work*/, size_t bytes, int* iterations, int* info) {
  solve_with(handle, params, infos, {false, n, n, nrhs, a, lda, nullptr, b, ldb, x, ldx}, bytes, iterations, info);
}

void xgels(Handle handle, cusolverDnIRSParams_t params, cusolverDnIRSInfos_t infos, i64 m, i64 n, i64 nrhs, void* a,
           i64 lda, void* b, i64 ldb, void* x, i64 ldx, void* /*work*/, size_t bytes, int* iterations, int* info) {
  solve_with(handle, params, infos, {true, m, n, nrhs, a, lda, nullptr, b, ldb, x, ldx}, bytes, iterations, info);
}

void xgels_size(Handle handle, cusolverDnIRSParams_t params, i64 m, i64 n, i64 nrhs, size_t* bytes) {
  const Settings& settings = object_at<Settings>(params);
  check({has_precisions(settings), size(kNoInfo, "m", m), size(kNoInfo, "n", n), size(kNoInfo, "nrhs", nrhs)},
        CUSOLVER_STATUS_IRS_PARAMS_INVALID);
  check({is_preconditioned(settings)}, CUSOLVER_STATUS_IRS_NOT_SUPPORTED);
  give_size<kHandle>(handle, bytes);
}

void xgesv_size(Handle handle, cusolverDnIRSParams_t params, i64 n, i64 nrhs, size_t* bytes) {
  xgels_size(handle, params, n, n, nrhs, bytes);
  check({gmres_has_one_column(object_at<Settings>(params), nrhs)},
        CUSOLVER_STATUS_IRS_NRHS_NOT_SUPPORTED_FOR_REFINE_GMRES);
}

template <auto kSetting, class Value>
void set(cusolverDnIRSParams_t params, Value value) {
  object_at<Settings>(params).*kSetting = value;
}

void set_precisions(cusolverDnIRSParams_t params, cusolverPrecType_t main, cusolverPrecType_t lowest) {
  Settings& settings = object_at<Settings>(params);
  settings.main = main;
  settings.lowest = lowest;
}

void set_tolerance(cusolverDnIRSParams_t params, double tolerance) {
  object_at<Settings>(params);
  require_valid(!(tolerance < 0), "the tolerance is negative");
}

// For what steers the iterations.
template <class Object, class... Values>
void accept(const void* handle, Values... /*values*/) {
  object_at<Object>(handle);
}

template <class Object, auto kField>
void get_parameter(const void* handle, int* value) {
  out(value) = object_at<Object>(handle).*kField;
}

}  // namespace

// The first letter is the type of the elements, and the second that in which a card would factor them.
#define WG_REFINED(letters, type)                                    \
  WG_LIBRARY(cusolverDn##letters##gesv, gesv, type);                 \
  WG_LIBRARY(cusolverDn##letters##gesv_bufferSize, gesv_size, type); \
  WG_LIBRARY(cusolverDn##letters##gels, gels, type);                 \
  WG_LIBRARY(cusolverDn##letters##gels_bufferSize, gels_size, type)
WG_REFINED(SS, kSingle);
WG_REFINED(SH, kSingle);
WG_REFINED(SB, kSingle);
WG_REFINED(SX, kSingle);
WG_REFINED(DD, kDouble);
WG_REFINED(DS, kDouble);
WG_REFINED(DH, kDouble);
WG_REFINED(DB, kDouble);
WG_REFINED(DX, kDouble);
WG_REFINED(CC, kSingleComplex);
WG_REFINED(CK, kSingleComplex);
WG_REFINED(CE, kSingleComplex);
WG_REFINED(CY, kSingleComplex);
WG_REFINED(ZZ, kDoubleComplex);
WG_REFINED(ZC, kDoubleComplex);
WG_REFINED(ZK, kDoubleComplex);
WG_REFINED(ZE, kDoubleComplex);
WG_REFINED(ZY, kDoubleComplex);

WG_LIBRARY(cusolverDnIRSXgesv, xgesv);
WG_LIBRARY(cusolverDnIRSXgesv_bufferSize, xgesv_size);
WG_LIBRARY(cusolverDnIRSXgels, xgels);
WG_LIBRARY(cusolverDnIRSXgels_bufferSize, xgels_size);

WG_LIBRARY(cusolverDnIRSParamsCreate, (create<Settings, cusolverDnIRSParams_t>));
WG_LIBRARY(cusolverDnIRSParamsDestroy, destroy<Settings>);
WG_LIBRARY(cusolverDnIRSParamsSetRefinementSolver, (set<&Settings::refinement, cusolverIRSRefinement_t>));
WG_LIBRARY(cusolverDnIRSParamsSetSolverMainPrecision, (set<&Settings::main, cusolverPrecType_t>));
WG_LIBRARY(cusolverDnIRSParamsSetSolverLowestPrecision, (set<&Settings::lowest, cusolverPrecType_t>));
WG_LIBRARY(cusolverDnIRSParamsSetSolverPrecisions, set_precisions);
WG_LIBRARY(cusolverDnIRSParamsSetMaxIters, (set<&Settings::most_iterations, int>));
WG_LIBRARY(cusolverDnIRSParamsGetMaxIters, (get_parameter<Settings, &Settings::most_iterations>));
WG_LIBRARY(cusolverDnIRSParamsSetMaxItersInner, (accept<Settings, int>));
WG_LIBRARY(cusolverDnIRSParamsSetTol, set_tolerance);
WG_LIBRARY(cusolverDnIRSParamsSetTolInner, (accept<Settings, double>));
WG_LIBRARY(cusolverDnIRSParamsEnableFallback, accept<Settings>);
WG_LIBRARY(cusolverDnIRSParamsDisableFallback, accept<Settings>);

WG_LIBRARY(cusolverDnIRSInfosCreate, (create<Outcome, cusolverDnIRSInfos_t>));
WG_LIBRARY(cusolverDnIRSInfosDestroy, destroy<Outcome>);
WG_LIBRARY(cusolverDnIRSInfosGetNiters, (get_parameter<Outcome, &Outcome::iterations>));
WG_LIBRARY(cusolverDnIRSInfosGetOuterNiters, (get_parameter<Outcome, &Outcome::iterations>));
WG_LIBRARY(cusolverDnIRSInfosGetMaxIters, (get_parameter<Outcome, &Outcome::most_iterations>));

}  // namespace wg::api::cusolver

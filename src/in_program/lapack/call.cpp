#include "in_program/lapack/call.h"

#include <cstring>

#include "support/diagnostic.h"
#include "support/text.h"

// The linker takes these in place of the libraries' own, which print, end the process or read the environment.
extern "C" {

void xerbla_(const char* /*routine*/, const int* /*position*/, size_t /*length*/) {}
void LAPACKE_xerbla(const char* /*routine*/, lapack_int /*info*/) {}
int LAPACKE_get_nancheck() { return 0; }

// Fortran's `//`, which is all that these routines need of libgfortran.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
void _gfortran_concat_string(size_t length, char* joined, size_t first_length, const char* first, size_t second_length,
                             const char* second) {
  std::memset(joined, ' ', length);
  first_length = std::min(first_length, length);
  std::memcpy(joined, first, first_length);
  std::memcpy(joined + first_length, second, std::min(second_length, length - first_length));
}
}

namespace wg::lapack {

lapack_int narrowed(i64 size) {
  if (!std::in_range<lapack_int>(size)) throw not_modelled(text("factoring a matrix with a side of {}", size));
  return static_cast<lapack_int>(size);
}

i64 checked(lapack_int info) {
  if (info == LAPACK_WORK_MEMORY_ERROR) throw std::bad_alloc();
  if (info < 0) throw std::logic_error(text("LAPACK refused its argument {}", -info));
  return info;
}

}  // namespace wg::lapack

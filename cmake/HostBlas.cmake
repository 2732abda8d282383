# BLIS, which the stand-ins compute with. It is linked statically and hidden.
find_path(BLIS_HEADERS blis.h PATH_SUFFIXES blis-serial blis REQUIRED)
find_library(BLIS_ARCHIVE libblis.a HINTS /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/blis-serial REQUIRED)

add_library(host_blas INTERFACE)
target_include_directories(host_blas SYSTEM INTERFACE ${BLIS_HEADERS})
target_link_libraries(host_blas INTERFACE ${BLIS_ARCHIVE})
# src/in_program/blas/matrix.cpp chooses between two of BLIS's sets of kernels. The others are most of its size, so their names
# are given to the generic set, and the linker leaves them out.
target_link_options(host_blas INTERFACE -Wl,--wrap=bli_cpuid_query_id)
foreach(unused skx knl sandybridge penryn zen zen2 zen3 excavator steamroller piledriver bulldozer)
  foreach(part "" _ref _ind)
    target_link_options(host_blas INTERFACE -Wl,--defsym=bli_cntx_init_${unused}${part}=bli_cntx_init_generic${part})
  endforeach()
endforeach()

# The reference LAPACK and its C interface, over BLIS. The plain liblapack.a may be another implementation's.
find_path(LAPACKE_HEADERS lapacke.h REQUIRED)
find_library(LAPACKE_ARCHIVE liblapacke.a REQUIRED)
find_library(LAPACK_ARCHIVE NAMES liblapack_pic.a liblapack.a REQUIRED)

add_library(host_lapack INTERFACE)
target_include_directories(host_lapack SYSTEM INTERFACE ${LAPACKE_HEADERS})
target_link_libraries(host_lapack INTERFACE ${LAPACKE_ARCHIVE} ${LAPACK_ARCHIVE} ${BLIS_ARCHIVE} host_blas)

# Libraries from the system's packages; scripts/setup installs them.
# All but Highway are header-only or linked statically, so they cannot clash with a program's own copies.
find_package(Threads REQUIRED)
find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)
find_package(nlohmann_json 3.10 REQUIRED)
find_package(CLI11 2.1 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(Highway REQUIRED IMPORTED_TARGET libhwy>=1.0.3)
find_library(ZSTD_ARCHIVE libzstd.a REQUIRED)
find_library(LZ4_ARCHIVE liblz4.a REQUIRED)
find_path(FMT_HEADERS fmt/core.h REQUIRED)
find_path(TOML_HEADERS toml++/toml.h REQUIRED)
find_path(XXHASH_HEADERS xxhash.h REQUIRED)
find_path(KISSFFT_HEADERS kissfft/kissfft.hh REQUIRED)

# For the stand-in for cuSPARSE. Only the parts under the MPL may be included.
find_path(EIGEN_HEADERS Eigen/SparseCore PATH_SUFFIXES eigen3 REQUIRED)
add_library(eigen INTERFACE)
target_include_directories(eigen SYSTEM INTERFACE ${EIGEN_HEADERS})
target_compile_definitions(eigen INTERFACE EIGEN_MPL2_ONLY)

# For the command alone. libarchive.so would load libxml2 and ICU at every start, so the readers that we use are linked
# statically. Nettle, which libarchive's zip reader calls, is under the LGPL and so stays shared.
add_library(package_formats INTERFACE)
foreach(library archive z bz2 lzma)
  find_library(${library}_LIBRARY NAMES lib${library}.a ${library} REQUIRED)
  target_link_libraries(package_formats INTERFACE ${${library}_LIBRARY})
endforeach()
find_library(NETTLE_LIBRARY nettle REQUIRED)
target_link_libraries(package_formats INTERFACE ${ZSTD_ARCHIVE} ${LZ4_ARCHIVE} ${NETTLE_LIBRARY})
find_library(IBERTY_ARCHIVE libiberty.a REQUIRED)

# elfutils is under the LGPL, and so stays shared too.
find_library(DW_LIBRARY dw REQUIRED)
find_library(ELF_LIBRARY elf REQUIRED)
add_library(dwarf INTERFACE)
target_link_libraries(dwarf INTERFACE ${DW_LIBRARY} ${ELF_LIBRARY})

# For the debugger's prompt.
add_library(line_editing INTERFACE)
foreach(library edit tinfo bsd md)
  find_library(${library}_LIBRARY NAMES lib${library}.a ${library} REQUIRED)
  target_link_libraries(line_editing INTERFACE ${${library}_LIBRARY})
endforeach()

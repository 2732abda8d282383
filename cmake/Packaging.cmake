# `cpack` makes one archive that works wherever it is unpacked.
set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME warpglass-${PROJECT_VERSION}-linux-x86_64)
set(CPACK_STRIP_FILES ON)
include(CPack)

# Highway is the one shared library that a bare system lacks. Its copy stays off LD_LIBRARY_PATH, so that only the
# core finds it.
find_library(HIGHWAY_LIBRARY hwy HINTS ${Highway_LIBRARY_DIRS} REQUIRED)
if(HIGHWAY_LIBRARY MATCHES "\\.so$")
  get_filename_component(highway_file ${HIGHWAY_LIBRARY} REALPATH)
  string(REGEX REPLACE ".*/(libhwy\\.so\\.[0-9]+).*" "\\1" highway_soname ${highway_file})
  install(FILES ${highway_file} DESTINATION ${WARPGLASS_LIBRARY_FOLDER}/private RENAME ${highway_soname})
  set_target_properties(warpglass-core PROPERTIES INSTALL_RPATH $ORIGIN/private)
endif()

# find_package(warpglass) works on the build tree too.
configure_file(cmake/warpglassConfig.cmake lib/cmake/warpglass/warpglassConfig.cmake COPYONLY)
install(FILES cmake/warpglassConfig.cmake DESTINATION lib/cmake/warpglass)

install(FILES LICENSE README.md DESTINATION share/doc/warpglass)
install(DIRECTORY docs examples DESTINATION share/doc/warpglass)

# The notices of the libraries that are built in or copied, where the system's packages keep them.
foreach(package libhwy-dev libcli11-dev libfmt-dev nlohmann-json3-dev libtomlplusplus-dev libzstd-dev liblz4-dev
                libxxhash-dev libarchive-dev zlib1g-dev libbz2-dev liblzma-dev libiberty-dev libblis-serial-dev)
  if(EXISTS /usr/share/doc/${package}/copyright)
    install(FILES /usr/share/doc/${package}/copyright DESTINATION share/doc/warpglass/licenses RENAME ${package})
  endif()
endforeach()

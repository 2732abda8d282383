# `cpack` makes one archive that works wherever it is unpacked.
set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME warpglass-${PROJECT_VERSION}-linux-x86_64)
set(CPACK_STRIP_FILES ON)
include(CPack)

# Installs a copy of a shared library that a bare system lacks. It stays off LD_LIBRARY_PATH, so that only `target`
# finds it, from its own folder by way of `route`.
function(carry_library library target route)
  if(library MATCHES "\\.so$")
    get_filename_component(file ${library} REALPATH)
    string(REGEX REPLACE ".*/([^/]*\\.so\\.[0-9]+).*" "\\1" soname ${file})
    install(FILES ${file} DESTINATION ${WARPGLASS_LIBRARY_FOLDER}/private RENAME ${soname})
    # Else CMake pads the build's search path with empty entries, each of which means the current folder.
    set_target_properties(${target} PROPERTIES INSTALL_RPATH $ORIGIN/${route}private BUILD_WITH_INSTALL_RPATH ON)
    file(MAKE_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/private)
    file(CREATE_LINK ${file} ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/private/${soname} SYMBOLIC)
  endif()
endfunction()
find_library(HIGHWAY_LIBRARY hwy HINTS ${Highway_LIBRARY_DIRS} REQUIRED)
carry_library(${HIGHWAY_LIBRARY} warpglass-core "")
carry_library(${NETTLE_LIBRARY} warpglass ../${WARPGLASS_LIBRARY_FOLDER}/)
foreach(program warpglass nvidia-smi)
  target_link_options(${program} PRIVATE -static-libstdc++ -static-libgcc)
endforeach()

# Where this build found NVIDIA's tools, for a machine that has them nowhere else.
file(WRITE ${PROJECT_BINARY_DIR}/share/warpglass/tool-folders "${WARPGLASS_TOOL_FOLDERS}")
install(FILES ${PROJECT_BINARY_DIR}/share/warpglass/tool-folders DESTINATION share/warpglass)

# find_package(warpglass) works on the build tree too.
configure_file(cmake/warpglassConfig.cmake lib/cmake/warpglass/warpglassConfig.cmake COPYONLY)
install(FILES cmake/warpglassConfig.cmake DESTINATION lib/cmake/warpglass)

install(FILES LICENSE README.md DESTINATION share/doc/warpglass)
install(DIRECTORY docs examples DESTINATION share/doc/warpglass)

# The notices of the libraries that are built in or copied, where the system's packages keep them.
foreach(package libhwy-dev libcli11-dev libfmt-dev nlohmann-json3-dev libtomlplusplus-dev libzstd-dev liblz4-dev
                libxxhash-dev libarchive-dev zlib1g-dev libbz2-dev liblzma-dev libiberty-dev libblis-serial-dev
                nettle-dev)
  if(EXISTS /usr/share/doc/${package}/copyright)
    install(FILES /usr/share/doc/${package}/copyright DESTINATION share/doc/warpglass/licenses RENAME ${package})
  endif()
endforeach()

# `cpack` makes one archive that works wherever it is unpacked.
set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME warpglass-${PROJECT_VERSION}-linux-x86_64)
set(CPACK_STRIP_FILES ON)
include(CPack)

# Installs a copy of a shared library that a bare system may lack, and of those that it needs. The copies stay off
# LD_LIBRARY_PATH, so that only our own files find them.
function(carry_library library)
  if(NOT library MATCHES "\\.so")
    return()
  endif()
  execute_process(COMMAND ${CMAKE_OBJDUMP} --private-headers ${library} OUTPUT_VARIABLE headers COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX REPLACE ".*SONAME +([^\n]+).*" "\\1" soname "${headers}")
  get_filename_component(file ${library} REALPATH)
  install(FILES ${file} DESTINATION ${WARPGLASS_LIBRARY_FOLDER}/private RENAME ${soname})
  file(MAKE_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/private)
  file(CREATE_LINK ${file} ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/private/${soname} SYMBOLIC)
  string(REGEX MATCHALL "lib(elf|lzma|bz2|zstd)\\.so[.0-9]*" needed "${headers}")
  list(REMOVE_ITEM needed ${soname})
  list(REMOVE_DUPLICATES needed)
  foreach(name ${needed})
    find_library(${name}_FILE ${name} REQUIRED)
    carry_library(${${name}_FILE})
  endforeach()
endfunction()
find_library(HIGHWAY_LIBRARY hwy HINTS ${Highway_LIBRARY_DIRS} REQUIRED)
foreach(library ${HIGHWAY_LIBRARY} ${NETTLE_LIBRARY} ${DW_LIBRARY})
  carry_library(${library})
endforeach()
# Else CMake pads the build's search path with empty entries, each of which means the current folder.
set_target_properties(warpglass warpglass-core warpglass-line PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
set_target_properties(warpglass-core warpglass-line PROPERTIES INSTALL_RPATH $ORIGIN/private)
set_target_properties(warpglass PROPERTIES INSTALL_RPATH $ORIGIN/../${WARPGLASS_LIBRARY_FOLDER}/private)
# With the old tag, the search path also serves for what libdw needs.
foreach(program warpglass warpglass-line)
  target_link_options(${program} PRIVATE -Wl,--disable-new-dtags)
endforeach()
foreach(program warpglass warpglass-line nvidia-smi compute-sanitizer)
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
foreach(package libkissfft-dev libhwy-dev libcli11-dev libfmt-dev nlohmann-json3-dev libtomlplusplus-dev libzstd-dev liblz4-dev
                libxxhash-dev libarchive-dev zlib1g-dev libbz2-dev liblzma-dev libiberty-dev libblis-serial-dev
                liblapack-dev libeigen3-dev nettle-dev libdw-dev libedit-dev libtinfo6 libbsd0 libmd0)
  if(EXISTS /usr/share/doc/${package}/copyright)
    install(FILES /usr/share/doc/${package}/copyright DESTINATION share/doc/warpglass/licenses RENAME ${package})
  endif()
endforeach()

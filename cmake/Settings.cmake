# Compiler settings, and the one way to declare a folder of src/.
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

find_program(CCACHE ccache)
if(CCACHE)
  # Without these, ccache passes over every file that has a precompiled header.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_SLOPPINESS=pch_defines,time_macros ${CCACHE})
  add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:-fpch-preprocess>)
endif()

# The build tree has the layout of an installation, and the command finds its libraries from where it stands.
set(WARPGLASS_LIBRARY_FOLDER lib/warpglass)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${WARPGLASS_LIBRARY_FOLDER})
set(WARPGLASS_GENERATED ${PROJECT_BINARY_DIR}/generated)

# A fused multiply-add of the compiler's own making would change results.
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off;-ffunction-sections;-fdata-sections>"
                    "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wno-missing-field-initializers>")
add_link_options(-Wl,--gc-sections)
# x86-64 processors have had these since 2011. The narrowest vector width needs two, and atomics of 16 bytes the third.
add_compile_options(-mssse3 -mpopcnt -mcx16)
# Compilers would load two words at once that were just stored apart, which stalls.
add_compile_options(-fno-tree-slp-vectorize)
# GCC would lift the addresses that whole and partial warps share out of both loops, and then spill them.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-fno-code-hoisting>)
# It would also clear and copy small arrays with string instructions, which take longer to start than a dispatch does.
foreach(function memset memcpy)
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:-m${function}-strategy=vector_loop:512:noalign$<COMMA>libcall:-1:noalign>)
endforeach()
if(WARPGLASS_WERROR)
  add_compile_options(-Werror)
endif()
if(WARPGLASS_SANITIZE)
  # ThreadSanitizer makes a call for every access, those to the stack included, so it needs the optimiser.
  if(WARPGLASS_SANITIZE STREQUAL thread)
    add_compile_options(-O1)
  else()
    add_compile_options(-O0)
  endif()
  add_compile_options(-g1 -fsanitize=${WARPGLASS_SANITIZE} -fno-sanitize-recover=all)
  add_compile_definitions(HWY_COMPILE_ONLY_STATIC) # One vector width keeps this build short.
  add_link_options(-fsanitize=${WARPGLASS_SANITIZE})
endif()
# Programs are not built with the sanitizer, so the command preloads its runtime for the simulator's sake.
if(WARPGLASS_SANITIZE AND CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND NOT WARPGLASS_FUZZ)
  string(SUBSTRING ${WARPGLASS_SANITIZE} 0 1 letter) # asan or tsan
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libclang_rt.${letter}san-x86_64.so
                  OUTPUT_VARIABLE WARPGLASS_SANITIZER_RUNTIME OUTPUT_STRIP_TRAILING_WHITESPACE)
  get_filename_component(runtime_folder ${WARPGLASS_SANITIZER_RUNTIME} DIRECTORY)
  add_link_options(-shared-libsan -Wl,-rpath,${runtime_folder})
endif()
if(WARPGLASS_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link -w)
  add_compile_definitions(_GLIBCXX_ASSERTIONS) # An index past an array inside a structure escapes AddressSanitizer.
endif()

# Most of a file's compile time goes to headers and templates that its neighbours have too.
function(choose_unity_groups)
  file(GLOB_RECURSE sources ${PROJECT_SOURCE_DIR}/src/*.cpp)
  # The fuzzer has a run_tool of its own, so the linker must be able to leave this one out.
  list(REMOVE_ITEM sources ${PROJECT_SOURCE_DIR}/src/support/run_tool.cpp)
  execute_process(COMMAND ${Python3_EXECUTABLE} -B ${PROJECT_SOURCE_DIR}/scripts/unity_groups.py
                          --one-width=${WARPGLASS_ONE_WIDTH} ${sources}
                  OUTPUT_VARIABLE groups COMMAND_ERROR_IS_FATAL ANY)
  foreach(source group IN ZIP_LISTS sources groups)
    if(NOT group STREQUAL "alone")
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
    endif()
  endforeach()
endfunction()

function(unite_sources target)
  if(NOT WARPGLASS_UNITY)
    return()
  endif()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  # GCC takes an included source for a header. It would also spend a sixth of its time collecting garbage.
  target_compile_options(${target} PRIVATE
                         "$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage;--param=ggc-min-heapsize=400000>")
endfunction()

# These folders are not where the time goes, and build much sooner with less optimisation. They are in order of declaration.
set(WARPGLASS_COLD_FOLDERS listing gpus api native audit analysis report debugger cli)

# Makes the sources in src/<path>, and in its SUBFOLDERS, a library that is named after the folder: machine/sm gives
# wg_sm. The other arguments are what it may depend on.
function(warpglass_folder path)
  get_filename_component(name ${path} NAME)
  cmake_parse_arguments(folder "" "" SUBFOLDERS ${ARGN})
  set(patterns . ${folder_SUBFOLDERS})
  list(TRANSFORM patterns REPLACE ".+" "${PROJECT_SOURCE_DIR}/src/${path}/\\0/*.cpp")
  file(GLOB sources CONFIGURE_DEPENDS ${patterns})
  if(NOT sources)
    add_library(wg_${name} INTERFACE)
    target_link_libraries(wg_${name} INTERFACE ${folder_UNPARSED_ARGUMENTS})
    return()
  endif()
  add_library(wg_${name} STATIC ${sources})
  target_include_directories(wg_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src ${WARPGLASS_GENERATED})
  target_link_libraries(wg_${name} PUBLIC ${folder_UNPARSED_ARGUMENTS})
  unite_sources(wg_${name})
  # From GCC 13 a precompiled header fits one level of optimisation, and under a sanitizer sm has its own.
  set(owner support)
  if(name STREQUAL "sm" AND WARPGLASS_SANITIZE)
    set(owner sm)
  elseif(name IN_LIST WARPGLASS_COLD_FOLDERS AND NOT WARPGLASS_SANITIZE)
    target_compile_options(wg_${name} PRIVATE $<$<CONFIG:Release>:-O1>)
    if(CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 13)
      list(GET WARPGLASS_COLD_FOLDERS 0 owner)
    endif()
  endif()
  if(name STREQUAL owner)
    target_precompile_headers(wg_${name} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:${PROJECT_SOURCE_DIR}/cmake/precompiled.h>)
  else()
    target_precompile_headers(wg_${name} REUSE_FROM wg_${owner})
  endif()
endfunction()

# A library that is loaded into users' processes. It exports only `symbols`, under `version` if that is not empty,
# and carries its own C++ runtime, which the process's may be older than.
function(warpglass_loaded_library name version symbols)
  add_library(${name} SHARED ${ARGN})
  unite_sources(${name})
  set(script ${WARPGLASS_GENERATED}/${name}.map)
  file(CONFIGURE OUTPUT ${script} CONTENT "${version} { global: ${symbols}; local: *; };\n")
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/src ${WARPGLASS_GENERATED})
  target_link_options(${name} PRIVATE -static-libstdc++ -Wl,--version-script=${script},--no-undefined,--as-needed,-z,nodelete)
  install(TARGETS ${name} LIBRARY DESTINATION ${WARPGLASS_LIBRARY_FOLDER})
endfunction()

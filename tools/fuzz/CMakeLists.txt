# With WARPGLASS_FUZZ, this is libFuzzer's program. Otherwise it only replays inputs.
add_executable(fuzz binaries.cpp debugger.cpp kernels.cpp sass_mutator.cpp stored.cpp target.cpp texts.cpp)
target_include_directories(fuzz PRIVATE ${PROJECT_SOURCE_DIR}/tools)
target_link_libraries(fuzz PRIVATE wg_driver wg_check wg_perf wg_debugger wg_inject)
target_compile_options(fuzz PRIVATE -O0)
set_target_properties(fuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tools)
if(WARPGLASS_FUZZ)
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
  return()
endif()
target_sources(fuzz PRIVATE replay.cpp)

# Each folder has the inputs that once broke the target of that name.
file(GLOB targets CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/tests/records/fuzz ${PROJECT_SOURCE_DIR}/tests/records/fuzz/*)
foreach(target ${targets})
  add_test(NAME fuzz.${target} COMMAND fuzz ${PROJECT_SOURCE_DIR}/tests/records/fuzz/${target})
  set_tests_properties(fuzz.${target} PROPERTIES TIMEOUT 120 LABELS fuzz ENVIRONMENT FUZZ_TARGET=${target})
endforeach()

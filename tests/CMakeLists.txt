find_package(GTest REQUIRED)
include(GoogleTest)
set(cache_setting WARPGLASS_CACHE=${CMAKE_CURRENT_BINARY_DIR}/cache)

# Fat binaries for the unit tests, one for each way that nvcc stores images.
set(fixtures "")
foreach(mode none speed size)
  set(fixture ${CMAKE_CURRENT_BINARY_DIR}/kernels_${mode}.fatbin)
  add_custom_command(OUTPUT ${fixture} DEPENDS unit/kernels.cu
                     COMMAND ${WARPGLASS_NVCC} --fatbin -arch=sm_89 --compress-mode=${mode}
                             ${CMAKE_CURRENT_SOURCE_DIR}/unit/kernels.cu -o ${fixture})
  list(APPEND fixtures ${fixture})
endforeach()
# Cubins with line tables, of each kind of relocation and of linking.
set(number 0)
foreach(flags "-lineinfo;-arch=sm_75" "-lineinfo;-arch=sm_120;-rdc=true" "-G;-arch=sm_90")
  math(EXPR number "${number} + 1")
  set(fixture ${CMAKE_CURRENT_BINARY_DIR}/inlined_${number}.cubin)
  add_custom_command(OUTPUT ${fixture} DEPENDS unit/inlined.cu
                     COMMAND ${WARPGLASS_NVCC} --cubin ${flags} ${CMAKE_CURRENT_SOURCE_DIR}/unit/inlined.cu -o ${fixture})
  list(APPEND fixtures ${fixture})
endforeach()
add_custom_target(fixtures DEPENDS ${fixtures})

function(add_unit_tests name labels)
  add_executable(${name} ${ARGN})
  add_dependencies(${name} fixtures)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_compile_options(${name} PRIVATE -O0)
  target_compile_definitions(${name} PRIVATE FIXTURES="${CMAKE_CURRENT_BINARY_DIR}")
  target_link_libraries(${name} PRIVATE GTest::gtest_main)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST PROPERTIES LABELS ${labels} ENVIRONMENT ${cache_setting} TIMEOUT 600)
endfunction()

# The readers of users' files need little of the source, so CI has time to build them again under sanitizers.
file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.cpp)
set(reader_sources ${unit_sources})
list(FILTER reader_sources INCLUDE REGEX "/(audit|binary|debug_info|gpus|host_limits|memory|support)_test.cpp$")
list(REMOVE_ITEM unit_sources ${reader_sources})
add_unit_tests(reader_tests unit.readers ${reader_sources})
target_link_libraries(reader_tests PRIVATE wg_audit wg_memory cuda_headers)

add_unit_tests(unit_tests unit ${unit_sources})
target_compile_definitions(unit_tests PRIVATE CARD_ROUNDS="${PROJECT_SOURCE_DIR}/benchmarks/compare/h100/rounds.txt")
target_link_libraries(unit_tests PRIVATE wg_driver wg_check wg_compare wg_perf wg_report wg_lapack wg_fft wg_collectives wg_capture wg_inject)

function(add_python_test name)
  add_test(NAME ${name} COMMAND ${Python3_EXECUTABLE} -B ${ARGN} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/end_to_end)
  set(paths TEST_BUILD=${PROJECT_BINARY_DIR} TEST_NVCC=${WARPGLASS_NVCC} TEST_NVDISASM=${WARPGLASS_NVDISASM})
  set_tests_properties(${name} PROPERTIES TIMEOUT 1200 ENVIRONMENT "${cache_setting};${paths}")
endfunction()

file(GLOB suites CONFIGURE_DEPENDS end_to_end/test_*.py)
foreach(suite ${suites})
  get_filename_component(name ${suite} NAME_WE)
  add_python_test(${name} -m unittest ${name})
endforeach()

# The suites skip a vector width that they cannot run, but CTest hides the words of a suite that passes. These make it
# list each such width among the tests that did not run.
foreach(width ssse3 avx2 avx512)
  if(NOT width IN_LIST WARPGLASS_USABLE_WIDTHS)
    set(name ${width}.not_in_this_host_or_build)
    add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} -E echo "this host or build lacks ${width}")
    set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION lacks)
  endif()
endforeach()

# Every recorded program runs on the H100. Every third of the instruction-set programs also runs on another GPU.
set(other_gpus t4 rtx5090 a100 b200 rtx4090 rtx3090)
set(count 0)
file(GLOB programs CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/programs programs/*/*.cu)
foreach(program ${programs})
  string(REGEX REPLACE "(.*)/(.*).cu" "\\1.\\2" name ${program})
  add_python_test(h100.${name} replay.py h100 ${program})
  string(REGEX REPLACE "(.*)/(.*).cu" "${CMAKE_CURRENT_SOURCE_DIR}/programs/\\1/h100/\\2.nofmad.txt" record ${program})
  file(STRINGS programs/${program} needs REGEX "^// needs:")
  if(program MATCHES "^exact/" AND EXISTS ${record} AND NOT needs)
    math(EXPR turn "${count} % 3")
    math(EXPR index "${count} / 3 % 6")
    math(EXPR count "${count} + 1")
    list(GET other_gpus ${index} gpu)
    if(turn EQUAL 0)
      add_python_test(${gpu}.${name} replay.py ${gpu} ${program})
    endif()
  endif()
endforeach()

file(GLOB differential_sources CONFIGURE_DEPENDS differential/*.cpp)
add_executable(differential ${differential_sources})
target_include_directories(differential PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(differential PRIVATE wg_sm cuda_headers CLI11::CLI11)
set_target_properties(differential PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tools)

# Replays a share of the H100's records on a simulated GPU.
function(replay_test name gpu share)
  add_test(NAME differential.${name}
           COMMAND ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/warpglass run --gpu ${gpu} $<TARGET_FILE:differential> replay
                   --records ${PROJECT_SOURCE_DIR}/tests/records/differential/h100 --share ${share} ${ARGN})
  set_tests_properties(differential.${name} PROPERTIES TIMEOUT 600 LABELS differential
                       ENVIRONMENT WARPGLASS_CACHE=${CMAKE_CURRENT_BINARY_DIR}/cache)
endfunction()

foreach(part 1 2 3)
  replay_test(h100.${part} h100 ${part}/3)
endforeach()
# Debug builds use other forms. In some other shares, ptxas folds an approximate function of a constant only if it
# optimises, and then to other bits than the card's.
replay_test(unoptimised h100 2/12 -O 0)
set(part 0)
foreach(gpu t4 a100 rtx3090 rtx4090 b200 rtx5090)
  math(EXPR part "${part} + 1")
  replay_test(${gpu} ${gpu} ${part}/6)
endforeach()
foreach(simd ssse3 avx2)
  replay_test(${simd} h100 1/3)
  set_property(TEST differential.${simd} APPEND PROPERTY ENVIRONMENT WARPGLASS_SIMD=${simd})
  set_tests_properties(differential.${simd} PROPERTIES DEPENDS differential.h100.1) # It reuses that test's cache.
  if(NOT simd IN_LIST WARPGLASS_USABLE_WIDTHS)
    set_tests_properties(differential.${simd} PROPERTIES DISABLED ON) # CTest lists it among those that did not run.
  endif()
endforeach()

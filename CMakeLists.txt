cmake_minimum_required(VERSION 3.22)
include(cmake/Wheel.cmake)
if(WARPGLASS_PREBUILT)
  return()
endif()
project(warpglass VERSION 0.1.0 DESCRIPTION "A simulated NVIDIA GPU that you can see into" LANGUAGES CXX ASM)

if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  message(FATAL_ERROR "warpglass runs on Linux on x86-64 (WSL2 included), not on "
                      "${CMAKE_SYSTEM_NAME} on ${CMAKE_SYSTEM_PROCESSOR}.")
endif()

option(WARPGLASS_TESTS "Build the tests and tools" ON)
option(WARPGLASS_WERROR "Treat warnings as errors" OFF)
option(WARPGLASS_UNITY "Compile neighbouring files as one, which is quicker at first and slower after an edit" OFF)
option(WARPGLASS_FUZZ "Instrument for libFuzzer; needs Clang" OFF)
set(WARPGLASS_SANITIZE "" CACHE STRING "Sanitizers to build with, as for -fsanitize=")

include(cmake/Settings.cmake)
include(cmake/Widths.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Toolkit.cmake)
include(cmake/HostBlas.cmake)

add_subdirectory(src)
include(cmake/PythonHooks.cmake)
if(WARPGLASS_TESTS)
  enable_testing()
  add_subdirectory(tools)
  add_subdirectory(tools/census census)  # The program takes the name build/tools/census.
  add_subdirectory(tools/fuzz fuzz)
  add_subdirectory(tests)
endif()

include(cmake/Packaging.cmake)

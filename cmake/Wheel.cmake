# What comes before the compiler is sought, when pip builds a wheel.
set(WARPGLASS_PREBUILT "" CACHE PATH "A finished build tree, which the wheel takes in place of compiling")
option(WARPGLASS_SETUP "Have scripts/setup install the system packages that a wheel's build lacks" ON)

if(WARPGLASS_PREBUILT)
  project(warpglass LANGUAGES NONE)
  install(SCRIPT ${WARPGLASS_PREBUILT}/cmake_install.cmake)
elseif(SKBUILD AND WARPGLASS_SETUP)
  execute_process(COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/scripts/setup --wheel RESULT_VARIABLE status)
  if(NOT status EQUAL 0)
    message(FATAL_ERROR "warpglass cannot be built here yet: see above. If its libraries come from elsewhere than "
                        "apt, give pip the option -Ccmake.define.WARPGLASS_SETUP=OFF.")
  endif()
endif()

if(WARPGLASS_UNITY)
  choose_unity_groups()
endif()

# The folders, each with what it depends on. A folder includes only from those that it names here and from theirs, and
# names only folders above it: scripts/check_layers.py reads this list and holds to that.
warpglass_folder(support Threads::Threads ${CMAKE_DL_LIBS})

# What passes between a simulated process and the command.
warpglass_folder(records wg_support nlohmann_json::nlohmann_json)
warpglass_folder(wire wg_records)

# Device code, as files hold it.
warpglass_folder(code/binary wg_support ${ZSTD_ARCHIVE} ${LZ4_ARCHIVE})
warpglass_folder(code/toolkit wg_binary)
warpglass_folder(code/sass wg_support)
warpglass_folder(code/debug_info wg_binary dwarf)
warpglass_folder(code/listing wg_debug_info wg_toolkit wg_sass ${IBERTY_ARCHIVE})

# The GPU and its driver.
warpglass_folder(machine/gpus wg_support)
warpglass_folder(machine/memory wg_support)
warpglass_folder(machine/hooks wg_sass)
warpglass_folder(machine/sm wg_hooks wg_memory wg_toolkit PkgConfig::Highway SUBFOLDERS isa isa/tcgen05 math)
warpglass_folder(machine/device wg_sm wg_gpus wg_records)
warpglass_folder(machine/driver wg_device cuda_headers SUBFOLDERS graph)
warpglass_folder(machine/repeats wg_driver)

# What watches the machine.
warpglass_folder(instruments/perf wg_device)
warpglass_folder(instruments/trace wg_perf)
warpglass_folder(instruments/capture wg_perf)
warpglass_folder(instruments/check wg_sm wg_records SUBFOLDERS host process kernel)
warpglass_folder(instruments/nan wg_sm wg_records)
warpglass_folder(instruments/coverage wg_sm wg_records)
warpglass_folder(instruments/watch wg_perf)
warpglass_folder(instruments/debug wg_sm wg_wire)
warpglass_folder(instruments/census wg_hooks)

# What loads into a program.
warpglass_folder(in_program/blas wg_sm wg_gpus host_blas)
warpglass_folder(in_program/lapack wg_blas host_lapack)
warpglass_folder(in_program/fft wg_blas)
warpglass_folder(in_program/sparse wg_lapack)
target_link_libraries(wg_sparse PRIVATE eigen)
warpglass_folder(in_program/collectives wg_blas wg_driver)
warpglass_folder(in_program/api wg_repeats wg_check wg_trace wg_capture wg_coverage wg_watch wg_census wg_debug wg_blas wg_lapack wg_fft
                 wg_sparse wg_collectives wg_nan
                 SUBFOLDERS calls libraries cublas cufft cupti curand cusolver cusparse nccl)
warpglass_folder(in_program/inject wg_toolkit wg_records wg_gpus)
warpglass_folder(in_program/native wg_records wg_toolkit cuda_headers)

# What the command does with files and records.
warpglass_folder(command/audit wg_listing wg_gpus package_formats)
warpglass_folder(command/compare wg_listing wg_records)
warpglass_folder(command/analysis wg_debug_info wg_toolkit wg_records)
warpglass_folder(command/report wg_analysis wg_audit wg_compare)
warpglass_folder(command/debugger wg_report wg_wire line_editing SUBFOLDERS values symbols session why console dap)
warpglass_folder(command/cli wg_debugger wg_inject wg_native CLI11::CLI11)

add_executable(warpglass $<TARGET_OBJECTS:wg_cli>)
target_link_libraries(warpglass PRIVATE wg_cli)
install(TARGETS warpglass RUNTIME DESTINATION bin)

add_executable(warpglass-line code/debug_info/helper/main.cpp)
target_link_libraries(warpglass-line PRIVATE wg_debug_info)
set_target_properties(warpglass-line PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
install(TARGETS warpglass-line RUNTIME DESTINATION ${WARPGLASS_LIBRARY_FOLDER})

add_executable(nvidia-smi command/cli/smi/main.cpp command/cli/smi/details.cpp command/cli/smi/fields.cpp command/cli/smi/tables.cpp)
unite_sources(nvidia-smi)
target_link_libraries(nvidia-smi PRIVATE wg_gpus wg_records)
set_target_properties(nvidia-smi PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/bin)
install(TARGETS nvidia-smi RUNTIME DESTINATION ${WARPGLASS_LIBRARY_FOLDER}/bin)

add_executable(compute-sanitizer command/cli/sanitizer/main.cpp)
target_link_libraries(compute-sanitizer PRIVATE wg_support)
file(RELATIVE_PATH to_command /${WARPGLASS_LIBRARY_FOLDER}/bin /bin/warpglass)
target_compile_definitions(compute-sanitizer PRIVATE WARPGLASS_COMMAND="${to_command}" WARPGLASS_VERSION="${PROJECT_VERSION}")
set_target_properties(compute-sanitizer PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/bin)
install(TARGETS compute-sanitizer RUNTIME DESTINATION ${WARPGLASS_LIBRARY_FOLDER}/bin)
configure_file(command/cli/ncu.sh.in ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/bin/ncu @ONLY)
install(PROGRAMS ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/bin/ncu DESTINATION ${WARPGLASS_LIBRARY_FOLDER}/bin)

# Entry points register themselves, so nothing refers to them and the whole of api is linked.
warpglass_loaded_library(warpglass-core "" "warpglass_*; InitializeInjectionNvtx2" in_program/api/core/core.cpp $<TARGET_OBJECTS:wg_api>)
target_link_libraries(warpglass-core PRIVATE wg_api)
set(constructors ${CMAKE_CURRENT_SOURCE_DIR}/in_program/api/core/constructors.ld)
target_link_options(warpglass-core PRIVATE -Wl,-T,${constructors})
set_target_properties(warpglass-core PROPERTIES LINK_DEPENDS ${constructors})

# Every process of a run loads the auditor, so it brings no other library with it.
file(GLOB auditor_sources CONFIGURE_DEPENDS in_program/inject/auditor/*.cpp)
warpglass_loaded_library(warpglass-audit "" "la_*" ${auditor_sources})
target_link_libraries(warpglass-audit PRIVATE wg_inject)
target_link_options(warpglass-audit PRIVATE -static-libgcc)

# The driver of a real card loads this into the program. It finds CUPTI when it runs, so only the headers are needed.
find_path(WARPGLASS_CUPTI_HEADERS cupti.h REQUIRED
          HINTS ${WARPGLASS_CUDA_HEADERS} ${WARPGLASS_CUDA_HEADERS}/../extras/CUPTI/include ${fetched_tools}/../include)
file(GLOB injected_sources CONFIGURE_DEPENDS in_program/native/injected/*.cpp)
warpglass_loaded_library(warpglass-native "" InitializeInjection ${injected_sources})
target_include_directories(warpglass-native SYSTEM PRIVATE ${WARPGLASS_CUPTI_HEADERS})
target_link_libraries(warpglass-native PRIVATE wg_records cuda_headers)
add_dependencies(warpglass warpglass-native)

set(generator ${PROJECT_SOURCE_DIR}/scripts/generate_entry_points.py)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${generator} ${WARPGLASS_CUDA_HEADERS}/cuda.h
             ${PROJECT_SOURCE_DIR}/scripts/cuda_declarations.py in_program/inject/releases/declarations.txt
             in_program/inject/releases/runtime_layouts.txt code/binary/libraries.txt)
execute_process(COMMAND ${Python3_EXECUTABLE} -B ${generator} ${WARPGLASS_GENERATED} ${WARPGLASS_CUDA_HEADERS}
                        ${WARPGLASS_NVML_HEADERS} ${WARPGLASS_LIBRARY_HEADERS} ${WARPGLASS_CUPTI_HEADERS} COMMAND_ERROR_IS_FATAL ANY)

# A library that has NVIDIA's file name and passes each symbol of a generated list on to the core. The core learns from
# `tag` which release was called. That for CUDA 12 has one, and leaves the link that has no number to the newer.
function(forwarding_library file version patterns list tag)
  string(REGEX MATCH "^lib(.+)[.]so[.]([0-9]+)$" parts ${file})
  set(name ${CMAKE_MATCH_1})
  set(number ${CMAKE_MATCH_2})
  set(target ${name})
  if(tag)
    set(target ${name}${number})
  endif()
  warpglass_loaded_library(${target} "${version}" "${patterns}" in_program/inject/stubs/stubs.S)
  target_link_libraries(${target} PRIVATE forward)
  if(tag)
    set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} SUFFIX .so.${number})
  else()
    set_target_properties(${target} PROPERTIES SOVERSION ${number})
  endif()
  target_compile_definitions(${target} PRIVATE SYMBOLS="inject/${list}_symbols.inc" TAG="${tag}")
  add_dependencies(warpglass ${target})
endfunction()
add_library(forward OBJECT in_program/inject/forward.cpp)
target_include_directories(forward PRIVATE ${PROJECT_SOURCE_DIR}/src)
forwarding_library(libcuda.so.1 "" "cu*" driver "")
forwarding_library(libnvidia-ml.so.1 "" "nvml*" nvml "")
forwarding_library(libcudart.so.13 libcudart.so.13 "cuda*; __cuda*" runtime "")
forwarding_library(libcudart.so.12 libcudart.so.12 "cuda*; __cuda*" runtime "/12")
include(${WARPGLASS_GENERATED}/inject/replaced_libraries.cmake)
# NVIDIA's cuBLAS depends on cuBLASLt, so programs such as Triton look for the routines of both in the first.
foreach(suffix 12 "")
  target_link_libraries(cublas${suffix} PRIVATE -Wl,--no-as-needed cublasLt${suffix} -Wl,--as-needed)
  set_target_properties(cublas${suffix} PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN)
endforeach()
add_dependencies(warpglass warpglass-core warpglass-audit warpglass-line nvidia-smi compute-sanitizer)

target_include_directories(wg_api SYSTEM PRIVATE ${WARPGLASS_NVML_HEADERS} ${WARPGLASS_LIBRARY_HEADERS} ${WARPGLASS_CUPTI_HEADERS})
target_include_directories(wg_fft SYSTEM PRIVATE ${KISSFFT_HEADERS})
target_include_directories(wg_native SYSTEM PRIVATE ${WARPGLASS_NVML_HEADERS})
target_compile_definitions(wg_cli PRIVATE WARPGLASS_VERSION="${PROJECT_VERSION}")
target_compile_definitions(wg_inject PRIVATE WARPGLASS_LIBRARY_FOLDER="${WARPGLASS_LIBRARY_FOLDER}")
if(WARPGLASS_SANITIZER_RUNTIME)
  target_compile_definitions(wg_inject PRIVATE WARPGLASS_SANITIZER_RUNTIME="${WARPGLASS_SANITIZER_RUNTIME}")
endif()

# Programs pass any number as an enumeration, and it is checked before use.
if(WARPGLASS_SANITIZE MATCHES undefined AND CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  target_compile_options(wg_api PRIVATE -fno-sanitize=enum)
  target_compile_options(wg_driver PRIVATE -fno-sanitize=enum)
endif()

# The whole suite is too slow for handlers that are not optimised.
if(WARPGLASS_SANITIZER_RUNTIME)
  target_compile_options(wg_sm PRIVATE -O1)
endif()

target_compile_definitions(wg_sm PRIVATE ${WARPGLASS_WIDTH_DEFINITIONS})

# The built-in profiles, as the rows of an array.
set(profile_rows "")
foreach(id t4 a100 a100-40gb a100-pcie a100-pcie-40gb rtx3090 rtx3080 a10g a40 a6000 orin l4 l40s rtx4060ti rtx4070tisuper
           rtx4090 h100 h100-pcie h100-nvl h200 gh200 b200 b300 rtx5090 rtxpro6000 rtxpro6000-ws dgx-spark)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS machine/gpus/profiles/${id}.toml)
  file(READ machine/gpus/profiles/${id}.toml profile)
  string(APPEND profile_rows "EmbeddedProfile{\"${id}\", R\"toml(${profile})toml\"},\n")
endforeach()
file(CONFIGURE OUTPUT ${WARPGLASS_GENERATED}/gpus/profiles.inc CONTENT "@profile_rows@" @ONLY)

# The style and script of the HTML reports, as two strings. main.js runs last.
set(page_script "")
foreach(part elements.js roofline.js listing.js schedule.js timeline.js profile.js trace.js explain.js compare.js coverage.js main.js)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS command/report/page/${part} command/report/page/style.css)
  file(READ command/report/page/${part} content)
  string(APPEND page_script "${content}")
endforeach()
file(READ command/report/page/style.css page_style)
file(CONFIGURE OUTPUT ${WARPGLASS_GENERATED}/report/page.inc @ONLY CONTENT
     "constexpr const char *kStyle = R\"page(@page_style@)page\", *kScript = R\"page(@page_script@)page\";\n")

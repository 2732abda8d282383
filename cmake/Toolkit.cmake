# NVIDIA's headers and tools: the user's toolkit, else the packages that scripts/setup put in .deps.
# A wheel needs only the headers, which are among its build requirements.
if(SKBUILD)
  # The environment that is being installed into is searched too, and a framework may have put some of them there.
  foreach(prefix ${CMAKE_PREFIX_PATH})
    set(has_all ON)
    foreach(header cuda.h crt cccl nvml.h cupti.h cublasLt.h cufft.h curand.h cusolverDn.h cusparse.h ../../nccl/include/nccl.h)
      if(NOT EXISTS ${prefix}/nvidia/cu13/include/${header})
        set(has_all OFF)
      endif()
    endforeach()
    if(has_all)
      set(WARPGLASS_PACKAGES ${prefix})
    endif()
  endforeach()
endif()
if(WARPGLASS_PACKAGES)
  set(fetched_tools ${WARPGLASS_PACKAGES}/nvidia/cu13/bin)
  set(WARPGLASS_CUDA_HEADERS ${WARPGLASS_PACKAGES}/nvidia/cu13/include)
else()
  set(fetched_tools ${PROJECT_SOURCE_DIR}/.deps/nvidia/cu13/bin)
  set(toolkit_hints $ENV{CUDA_HOME}/bin $ENV{CUDA_PATH}/bin)
  find_program(WARPGLASS_NVCC nvcc HINTS ${fetched_tools} ${toolkit_hints} PATHS /usr/local/cuda/bin REQUIRED)
  find_program(WARPGLASS_NVDISASM nvdisasm HINTS ${fetched_tools} ${toolkit_hints} PATHS /usr/local/cuda/bin REQUIRED)

  get_filename_component(nvcc_folder ${WARPGLASS_NVCC} REALPATH)
  get_filename_component(nvcc_folder ${nvcc_folder} DIRECTORY)
  get_filename_component(nvdisasm_folder ${WARPGLASS_NVDISASM} DIRECTORY)
  set(WARPGLASS_TOOL_FOLDERS ${nvcc_folder}:${nvdisasm_folder})
endif()

find_path(WARPGLASS_CUDA_HEADERS cuda_runtime_api.h HINTS ${nvcc_folder}/../include REQUIRED)
file(STRINGS ${WARPGLASS_CUDA_HEADERS}/cuda.h cuda_version REGEX "^#define CUDA_VERSION ")
if(NOT cuda_version MATCHES " 13[0-9][0-9][0-9]$")
  message(FATAL_ERROR "warpglass builds against the headers of CUDA 13, not those in ${WARPGLASS_CUDA_HEADERS}. "
                      "Run scripts/setup to fetch them.")
endif()
find_path(WARPGLASS_NVML_HEADERS nvml.h HINTS ${WARPGLASS_CUDA_HEADERS} ${fetched_tools}/../include REQUIRED)
add_library(cuda_headers INTERFACE)
target_include_directories(cuda_headers SYSTEM INTERFACE ${WARPGLASS_CUDA_HEADERS})

# Those of the libraries that have stand-ins. NCCL's package has a folder of its own.
set(WARPGLASS_LIBRARY_HEADERS "")
foreach(header cublasLt cufft curand cusolverDn cusparse nccl)
  find_path(WARPGLASS_${header}_FOLDER ${header}.h REQUIRED
            HINTS ${WARPGLASS_CUDA_HEADERS} ${fetched_tools}/../include ${fetched_tools}/../../nccl/include)
  list(APPEND WARPGLASS_LIBRARY_HEADERS ${WARPGLASS_${header}_FOLDER})
endforeach()
list(REMOVE_DUPLICATES WARPGLASS_LIBRARY_HEADERS)

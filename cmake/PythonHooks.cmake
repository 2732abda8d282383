# The files that fit Python's frameworks to the simulator lie beside the libraries, in the build tree too.
set(hooks_source ${PROJECT_SOURCE_DIR}/python/site)
file(GLOB_RECURSE hooks CONFIGURE_DEPENDS RELATIVE ${hooks_source} ${hooks_source}/*.py ${hooks_source}/*.cu)
foreach(hook ${hooks})
  configure_file(${hooks_source}/${hook} ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/python/${hook} COPYONLY)
endforeach()
install(DIRECTORY ${hooks_source}/ DESTINATION ${WARPGLASS_LIBRARY_FOLDER}/python FILES_MATCHING PATTERN *.py
        PATTERN *.cu PATTERN __pycache__ EXCLUDE)

# So does `warpglass.watch`, for a Python that lacks the wheel.
foreach(module __init__ command core errors seen watching)
  set(file ${PROJECT_SOURCE_DIR}/python/warpglass/${module}.py)
  configure_file(${file} ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/python/fallback/warpglass/${module}.py COPYONLY)
  install(FILES ${file} DESTINATION ${WARPGLASS_LIBRARY_FOLDER}/python/fallback/warpglass)
endforeach()

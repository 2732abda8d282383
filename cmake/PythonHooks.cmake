# The files that fit Python's frameworks to the simulator lie beside the libraries, in the build tree too.
set(hooks_source ${PROJECT_SOURCE_DIR}/python/site)
file(GLOB_RECURSE hooks CONFIGURE_DEPENDS RELATIVE ${hooks_source} ${hooks_source}/*.py ${hooks_source}/*.cu)
foreach(hook ${hooks})
  configure_file(${hooks_source}/${hook} ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/python/${hook} COPYONLY)
endforeach()
install(DIRECTORY ${hooks_source}/ DESTINATION ${WARPGLASS_LIBRARY_FOLDER}/python FILES_MATCHING PATTERN *.py
        PATTERN *.cu PATTERN __pycache__ EXCLUDE)

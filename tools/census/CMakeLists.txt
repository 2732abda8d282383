add_executable(census census.cpp)
target_link_libraries(census PRIVATE wg_sm CLI11::CLI11)
set_target_properties(census PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tools)

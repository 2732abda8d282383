# The folders in the order of a launch's path. Each depends only on those above it.
warpglass_folder(support Threads::Threads ${CMAKE_DL_LIBS})
warpglass_folder(gpus wg_support)
warpglass_folder(binary wg_support ${ZSTD_ARCHIVE} ${LZ4_ARCHIVE})
warpglass_folder(toolkit wg_binary)
warpglass_folder(sass wg_support)
warpglass_folder(records wg_support nlohmann_json::nlohmann_json)
warpglass_folder(memory wg_support)
add_library(wg_hooks INTERFACE)
target_link_libraries(wg_hooks INTERFACE wg_sass)
warpglass_folder(sm wg_hooks wg_memory wg_toolkit PkgConfig::Highway)
warpglass_folder(device wg_sm wg_gpus wg_records)

target_compile_definitions(wg_toolkit PRIVATE WARPGLASS_TOOL_FOLDERS="${WARPGLASS_TOOL_FOLDERS}")

# Handlers come in three widths. The narrowest needs SSSE3, which every x86-64 processor since 2011 has.
target_compile_options(wg_sm PRIVATE -mssse3)
target_compile_definitions(wg_sm PRIVATE "HWY_DISABLED_TARGETS=~(HWY_SSSE3|HWY_AVX2|HWY_AVX3)")

# The built-in profiles, as the rows of an array.
set(profile_rows "")
foreach(id t4 a100 rtx3090 l4 rtx4060ti rtx4070tisuper rtx4090 h100 h200 b200 rtx5090)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS gpus/profiles/${id}.toml)
  file(READ gpus/profiles/${id}.toml profile)
  string(APPEND profile_rows "EmbeddedProfile{\"${id}\", R\"toml(${profile})toml\"},\n")
endforeach()
file(CONFIGURE OUTPUT ${WARPGLASS_GENERATED}/gpus/profiles.inc CONTENT "@profile_rows@" @ONLY)

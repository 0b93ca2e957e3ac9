# The wheel has this module in place of lockstep_torch_jit. LibTorch is needed only to build it.
add_executable(write_schemas EXCLUDE_FROM_ALL write_schemas.cc)
lockstep_optimize(write_schemas COLD)
lockstep_compile_options(write_schemas)
target_link_libraries(write_schemas PRIVATE lockstep_libtorch nlohmann_json::nlohmann_json)
set(schemas ${CMAKE_CURRENT_BINARY_DIR}/generated/aten_schemas.inc)
add_custom_command(OUTPUT ${schemas} COMMAND write_schemas ${schemas} DEPENDS write_schemas)

lockstep_add_library(without_libtorch COLD
  SOURCES pickle_reader.cc pickle_writer.cc strided.cc without_libtorch.cc
  USES specs)
# It needs only headers of the formats, and their ZIP code, which the module compiles for itself.
target_include_directories(lockstep_without_libtorch PUBLIC
  $<TARGET_PROPERTY:lockstep_formats,INTERFACE_INCLUDE_DIRECTORIES>)
lockstep_add_generated(lockstep_without_libtorch ${schemas})
target_link_libraries(lockstep_without_libtorch PRIVATE nlohmann_json::nlohmann_json)
set_target_properties(lockstep_without_libtorch PROPERTIES EXCLUDE_FROM_ALL ON)

add_library(lockstep_torch_files MODULE EXCLUDE_FROM_ALL module.cc ../zip_archive.cc)
lockstep_optimize(lockstep_torch_files COLD)
lockstep_compile_options(lockstep_torch_files)
target_link_libraries(lockstep_torch_files PRIVATE lockstep_without_libtorch ${ZIP_LIBRARY})
target_include_directories(lockstep_torch_files SYSTEM PRIVATE ${ZIP_INCLUDE_DIR})
target_link_options(lockstep_torch_files PRIVATE LINKER:--no-undefined)

# Lockstep's public surface: the program, the library Lockstep::harness with these headers, and
# lockstep_add_test.
set(public_headers
  harness/api/main.h harness/api/registry.h harness/api/stopwatch.h harness/api/target.h
  specs/types/dtype.h specs/types/enum_set.h specs/types/enum_table.h specs/types/error.h
  specs/types/shape.h specs/types/tensor.h specs/types/tensor_type.h specs/ops/attributes.h
  specs/ops/contract.h specs/ops/op.h specs/ir/graph.h specs/ir/model.h specs/ir/spelling.h
  specs/ir/support.h)

# The build folder is laid out as an installation is, so that a project that fetches Lockstep sees
# no more of it, and the program finds its files in the same way.
function(lockstep_link_into_build source place)
  cmake_path(GET place PARENT_PATH folder)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${source} ${PROJECT_BINARY_DIR}/${place} SYMBOLIC)
endfunction()
lockstep_link_into_build(harness/shipped share/lockstep)
lockstep_link_into_build(.deps/targets libexec/lockstep)
foreach(header IN LISTS public_headers)
  lockstep_link_into_build(${header} include/lockstep/${header})
  cmake_path(GET header PARENT_PATH folder)
  install(FILES ${header} DESTINATION include/lockstep/${folder})
  # Users include it as TOP/NAME.h, so that the folders in between are free to change.
  string(REGEX REPLACE "/.*/" "/" public_name ${header})
  if(NOT public_name STREQUAL header)
    set(file ${PROJECT_BINARY_DIR}/include/lockstep/${public_name})
    file(REMOVE ${file})
    file(WRITE ${file} "#include \"${header}\"\n")
    cmake_path(GET public_name PARENT_PATH top)
    install(FILES ${file} DESTINATION include/lockstep/${top})
  endif()
endforeach()

# It hides its dependencies, since a user's runtime may bring other versions of them.
add_library(lockstep_library SHARED ${PROJECT_BINARY_DIR}/empty.cc)
set_target_properties(lockstep_library PROPERTIES
  OUTPUT_NAME lockstep EXPORT_NAME harness LINKER_LANGUAGE CXX)
target_link_libraries(lockstep_library PRIVATE $<LINK_LIBRARY:WHOLE_ARCHIVE,lockstep_harness>)
target_link_options(lockstep_library PRIVATE LINKER:-Bsymbolic-functions
  LINKER:--version-script=${CMAKE_CURRENT_LIST_DIR}/exports.map LINKER:--no-undefined)
target_compile_features(lockstep_library PUBLIC cxx_std_23)
target_include_directories(lockstep_library INTERFACE
  $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include/lockstep> $<INSTALL_INTERFACE:include/lockstep>)

add_library(Lockstep::harness ALIAS lockstep_library)
add_executable(Lockstep::lockstep ALIAS lockstep)
include(${CMAKE_CURRENT_LIST_DIR}/LockstepAddTest.cmake)

install(TARGETS lockstep lockstep_library EXPORT Lockstep LIBRARY DESTINATION lib)
install(TARGETS lockstep_backtrace lockstep_pytorch lockstep_torch_jit neuralnetworks
  LIBRARY DESTINATION lib)
install(DIRECTORY harness/shipped/ DESTINATION share/lockstep USE_SOURCE_PERMISSIONS
  PATTERN __pycache__ EXCLUDE)
install(FILES specs/schemas/baseline.schema.json specs/schemas/diff.schema.json
  specs/schemas/report.schema.json
  DESTINATION share/lockstep/schemas)
install(DIRECTORY docs examples DESTINATION share/doc/lockstep USE_SOURCE_PERMISSIONS)

include(CMakePackageConfigHelpers)
# A program that works with one release works with every later one.
write_basic_package_version_file(LockstepConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(EXPORT Lockstep NAMESPACE Lockstep:: FILE LockstepTargets.cmake
  DESTINATION lib/cmake/Lockstep)
install(FILES cmake/LockstepAddTest.cmake cmake/LockstepConfig.cmake
  ${PROJECT_BINARY_DIR}/LockstepConfigVersion.cmake DESTINATION lib/cmake/Lockstep)

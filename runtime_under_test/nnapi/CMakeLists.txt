lockstep_add_library(nnapi_reader
  SOURCES
    reader/call.cc
    reader/compiled_model.cc
    reader/control_flow.cc
    reader/elementwise.cc
    reader/movement.cc
    reader/operands.cc
    reader/operators.cc
    reader/products.cc
    reader/recurrent.cc
    reader/reductions.cc
    reader/translate.cc
    reader/validate.cc
    reader/windows.cc
  USES importer)
set_target_properties(lockstep_nnapi_reader PROPERTIES UNITY_BUILD_BATCH_SIZE 0)

find_package(Threads REQUIRED)
add_library(neuralnetworks SHARED
  library/arguments.cc
  library/boundary.cc
  library/compilation.cc
  library/device.cc
  library/event.cc
  library/execution.cc
  library/execution_calls.cc
  library/memory.cc
  library/memory_desc.cc
  library/model.cc)
lockstep_optimize(neuralnetworks WARM)
lockstep_compile_options(neuralnetworks)
target_compile_definitions(neuralnetworks PRIVATE LOCKSTEP_VERSION="${PROJECT_VERSION}")
target_link_libraries(neuralnetworks PRIVATE lockstep_nnapi_reader Threads::Threads)
# A client may already have loaded an older C++ library, so this one brings its own and hides it.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/library/exports.map)
target_link_options(neuralnetworks PRIVATE
  -static-libstdc++ LINKER:--version-script=${exports} LINKER:--no-undefined)
set_target_properties(neuralnetworks PROPERTIES UNITY_BUILD_BATCH_SIZE 0 LINK_DEPENDS ${exports})

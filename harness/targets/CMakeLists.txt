find_path(ONNXRUNTIME_INCLUDE_DIR onnxruntime_cxx_api.h PATH_SUFFIXES onnxruntime/core/session REQUIRED)

lockstep_add_library(targets
  SOURCES
    adapter_process.cc adapter_protocol.cc adapter_target.cc converter_target.cc described_target.cc
    file_target.cc guarded_blocks.cc installation.cc nnapi_target.cc onnxruntime_target.cc
    pytorch_module.cc repro_files.cc round_trip_target.cc simd_target.cc target_file.cc
    python_environment.cc pytorch/contract.cc
  USES api formats)
# These files share few headers, and an edit to one should not compile them all.
set_target_properties(lockstep_targets PROPERTIES UNITY_BUILD_BATCH_SIZE 5)
target_compile_definitions(lockstep_targets PRIVATE LOCKSTEP_VERSION="${PROJECT_VERSION}")
target_include_directories(lockstep_targets SYSTEM PRIVATE ${ONNXRUNTIME_INCLUDE_DIR})
target_link_libraries(lockstep_targets PRIVATE nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})

add_library(lockstep_pytorch MODULE
  pytorch/attention.cc
  pytorch/casts.cc
  pytorch/composites.cc
  pytorch/contract.cc
  pytorch/indexing.cc
  pytorch/movement.cc
  pytorch/node.cc
  pytorch/norms.cc
  pytorch/operators.cc
  pytorch/pytorch_target.cc
  pytorch/quantized.cc
  pytorch/recurrent.cc
  pytorch/resize.cc
  pytorch/selection.cc
  pytorch/uint64.cc
  pytorch/windows.cc)
# Most of the time goes into ATen's headers, and at run time into ATen itself.
set_target_properties(lockstep_pytorch PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
lockstep_optimize(lockstep_pytorch WARM)
lockstep_compile_options(lockstep_pytorch)
target_include_directories(lockstep_pytorch PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/include)
target_link_libraries(lockstep_pytorch PRIVATE lockstep_api lockstep_libtorch)

# Every program that links the targets can load these.
add_dependencies(lockstep_targets lockstep_backtrace neuralnetworks)
if(NOT LOCKSTEP_WHEEL)
  add_dependencies(lockstep_targets lockstep_pytorch)
endif()

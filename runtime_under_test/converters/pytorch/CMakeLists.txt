find_package(nlohmann_json REQUIRED)

lockstep_add_library(pytorch_reader COLD
  SOURCES
    archives.cc
    call.cc
    interpreter.cc
    libtorch.cc
    memory.cc
    operators.cc
    promotion.cc
    torchscript.cc
    operators/activations.cc
    operators/attention.cc
    operators/containers.cc
    operators/elementwise.cc
    operators/factories.cc
    operators/indexing.cc
    operators/joining.cc
    operators/norms.cc
    operators/numbers.cc
    operators/patches.cc
    operators/products.cc
    operators/properties.cc
    operators/quantization.cc
    operators/recurrent.cc
    operators/reductions.cc
    operators/resize.cc
    operators/sampling.cc
    operators/views.cc
    operators/windows.cc
    exported_program.cc
  USES importer)
target_link_libraries(lockstep_pytorch_reader PRIVATE nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})

add_library(lockstep_torch_jit MODULE
  archives.cc jit/describe.cc jit/module.cc jit/trace.cc jit/values.cc)
lockstep_optimize(lockstep_torch_jit COLD)
# Or LibTorch would call this module's unoptimised copies of its own inline functions.
set_target_properties(lockstep_torch_jit PROPERTIES VISIBILITY_INLINES_HIDDEN ON)
lockstep_compile_options(lockstep_torch_jit)
target_include_directories(lockstep_torch_jit PRIVATE
  ${CMAKE_CURRENT_BINARY_DIR}/include $<TARGET_PROPERTY:lockstep_importer,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(lockstep_torch_jit PRIVATE lockstep_specs lockstep_libtorch)

# Every program that links the reader can load the module.
if(NOT LOCKSTEP_WHEEL)
  add_dependencies(lockstep_pytorch_reader lockstep_torch_jit)
endif()

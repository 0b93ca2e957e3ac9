find_package(ONNX REQUIRED)

# Only the second group includes protobuf's headers, which are slow to compile.
set(lowerings
  composites.cc dynamic.cc elementwise.cc emitter.cc movement.cc open_model.cc quantized.cc
  recurrent.cc reductions.cc rewrites.cc runtime_operators.cc runtime_quantized.cc windows.cc
  writer.cc)
set(with_protobuf encode.cc formulas.cc opsets.cc)
lockstep_add_library(onnx_writer SOURCES ${lowerings} ${with_protobuf} USES exporter)
set_target_properties(lockstep_onnx_writer PROPERTIES UNITY_BUILD_MODE GROUP)
set_source_files_properties(${lowerings} PROPERTIES UNITY_GROUP lowerings)
set_source_files_properties(${with_protobuf} PROPERTIES UNITY_GROUP protobuf)
# ONNX Runtime and LibTorch have their own copies of ONNX, but export none of its symbols.
target_link_libraries(lockstep_onnx_writer PRIVATE ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf)

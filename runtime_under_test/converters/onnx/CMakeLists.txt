find_package(ONNX REQUIRED)

# Only the first group includes protobuf's headers, which are slow to compile.
set(file_sources
  added_outputs.cc external_data.cc function_bodies.cc node_order.cc random_draws.cc reader.cc
  survey.cc tensors.cc)
set(classic_sources
  call.cc elementwise.cc formulas.cc indexing.cc norms.cc products.cc quantized.cc reductions.cc
  resize.cc scaling.cc shapes.cc windows.cc)
set(newer_sources
  attention.cc bits.cc control_flow.cc interpolation.cc recurrent.cc runtime_attention.cc
  runtime_fused.cc runtime_quantized.cc sampling.cc scans.cc selection.cc signal.cc)
lockstep_add_library(onnx_reader
  SOURCES ${file_sources} ${classic_sources} ${newer_sources}
  USES importer)
set_target_properties(lockstep_onnx_reader PROPERTIES UNITY_BUILD_MODE GROUP)
set_source_files_properties(${file_sources} PROPERTIES UNITY_GROUP file)
set_source_files_properties(${classic_sources} PROPERTIES UNITY_GROUP classic)
set_source_files_properties(${newer_sources} PROPERTIES UNITY_GROUP newer)
target_link_libraries(lockstep_onnx_reader PRIVATE ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf)

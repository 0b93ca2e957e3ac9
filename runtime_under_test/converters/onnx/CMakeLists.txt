find_package(ONNX REQUIRED)

# Only the first group includes protobuf's headers, which are slow to compile.
set(file_sources added_outputs.cc external_data.cc node_order.cc reader.cc survey.cc tensors.cc)
set(value_sources call.cc elementwise.cc formulas.cc norms.cc quantized.cc reductions.cc)
set(shape_sources indexing.cc products.cc resize.cc shapes.cc windows.cc)
lockstep_add_library(onnx_reader
  SOURCES ${file_sources} ${value_sources} ${shape_sources}
  USES importer)
set_target_properties(lockstep_onnx_reader PROPERTIES UNITY_BUILD_MODE GROUP)
set_source_files_properties(${file_sources} PROPERTIES UNITY_GROUP file)
set_source_files_properties(${value_sources} ${shape_sources} PROPERTIES UNITY_GROUP operators)
target_link_libraries(lockstep_onnx_reader PRIVATE ONNX::onnx_proto protobuf::libprotobuf)

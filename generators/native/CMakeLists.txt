find_package(ONNX REQUIRED)

lockstep_add_library(native COLD
  SOURCES onnx_draft.cc onnx_draw.cc onnx_edits.cc onnx_node.cc onnx_rules.cc
  USES random onnx_writer)
target_link_libraries(lockstep_native PRIVATE ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf)

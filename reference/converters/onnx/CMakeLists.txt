find_package(ONNX REQUIRED)

lockstep_add_library(onnx_writer
  SOURCES elementwise.cc emitter.cc encode.cc movement.cc opsets.cc quantized.cc reductions.cc
          rewrites.cc windows.cc writer.cc
  USES exporter)
set_target_properties(lockstep_onnx_writer PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
# It alone includes protobuf's headers, which are slow to compile.
set_source_files_properties(encode.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(lockstep_onnx_writer PRIVATE ONNX::onnx_proto protobuf::libprotobuf)

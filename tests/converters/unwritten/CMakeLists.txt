find_package(ONNX REQUIRED)

add_unit_tests(unwritten_test
  SOURCES unwritten_test.cc
  LIBRARIES lockstep_cases lockstep_formats lockstep_mslite_reader lockstep_onnx_reader
            lockstep_onnx_writer lockstep_tflite_reader ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf
  LABEL long)
lockstep_add_flatbuffer(unwritten_test mslite)
lockstep_add_flatbuffer(unwritten_test tflite)
target_compile_definitions(unwritten_test PRIVATE REASONS="${CMAKE_CURRENT_SOURCE_DIR}")

find_package(ONNX REQUIRED)

# All of libonnx, for its parser of models as text and its checker.
add_unit_tests(onnx_test
  SOURCES bad_input_test.cc reader_test.cc writer_test.cc
  LIBRARIES lockstep_conformance lockstep_shrink lockstep_onnx_reader lockstep_onnx_writer
            ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf)

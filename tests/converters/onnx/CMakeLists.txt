find_package(ONNX REQUIRED)

# All of libonnx, for its parser of models as text and its checker.
add_unit_tests(onnx_test
  SOURCES bad_input_test.cc reader_test.cc writer_test.cc
  LIBRARIES lockstep_conformance lockstep_shrink lockstep_onnx_reader lockstep_onnx_writer
            ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf)

add_client_test(onnx_low_bit low_bit_test.py)
add_client_test(onnx_peer peer_test.py)

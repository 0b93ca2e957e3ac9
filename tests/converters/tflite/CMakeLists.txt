add_unit_tests(tflite_test
  SOURCES bad_input_test.cc hybrid_test.cc operators_test.cc signatures_test.cc storage_test.cc
          test_file.cc writer_test.cc
  LIBRARIES lockstep_conformance lockstep_shrink lockstep_tflite_reader lockstep_tflite_writer)
lockstep_add_flatbuffer(tflite_test tflite)

add_client_test(litert litert_test.py)
add_client_test(tico tico_test.py)

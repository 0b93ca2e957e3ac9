add_unit_tests(nnapi_test
  SOURCES
    client_test.cc
    control_flow_test.cc
    execution_test.cc
    memory_test.cc
    model_test.cc
    operations_test.cc
    support.cc
    test_vector_test.cc
  LIBRARIES lockstep_harness neuralnetworks)
add_unit_tests(nnapi_corpus_test SOURCES corpus_test.cc LIBRARIES lockstep_harness LABEL corpus)
foreach(test IN ITEMS nnapi_test nnapi_corpus_test)
  target_compile_definitions(${test} PRIVATE NNAPI_LIBRARY="$<TARGET_FILE:neuralnetworks>")
endforeach()

add_library(several_devices MODULE several_devices.cc)
target_link_libraries(several_devices PRIVATE lockstep_specs neuralnetworks ${CMAKE_DL_LIBS})

find_package(Python3 REQUIRED COMPONENTS Interpreter)
add_test(NAME nnapi.library_target
  COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/library_target_test.py)
set_property(TEST nnapi.library_target PROPERTY LABELS converters)
set_property(TEST nnapi.library_target PROPERTY ENVIRONMENT
  PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/campaigns
  LOCKSTEP=$<TARGET_FILE:lockstep>
  NNAPI_LIBRARY=$<TARGET_FILE:neuralnetworks>
  SEVERAL_DEVICES=$<TARGET_FILE:several_devices>
  OTHER_LIBRARY=$<TARGET_FILE:lockstep_torch_jit>)

add_client_test(pytorch_nnapi pytorch_client_test.py)
# PyTorch loads the library by its bare name.
set_property(TEST clients.pytorch_nnapi PROPERTY ENVIRONMENT_MODIFICATION
  NNAPI_LIBRARY=set:$<TARGET_FILE:neuralnetworks>
  LD_LIBRARY_PATH=path_list_prepend:$<TARGET_FILE_DIR:neuralnetworks>)

find_package(Python3 REQUIRED COMPONENTS Interpreter)

add_unit_tests(pytorch_test
  SOURCES bad_input_test.cc exported_writer_test.cc language_test.cc mutation_test.cc
    operators_test.cc scripts.cc
  LIBRARIES lockstep_harness)

add_executable(lockstep_on_libtorch lockstep_on_libtorch.cc)
target_link_libraries(lockstep_on_libtorch PRIVATE test_support lockstep_harness)
add_test(NAME pytorch.written_files_run_on_libtorch
  COMMAND lockstep_on_libtorch fuzz --target pytorch:script --seed 1 --cases 300 --jobs 1
          --out ${CMAKE_CURRENT_BINARY_DIR}/on_libtorch)
# This target has no passes by which to know oneDNN's faults in bf16, and without AVX-512 LibTorch
# uses its own kernels for that.
set_tests_properties(pytorch.written_files_run_on_libtorch PROPERTIES
  LABELS converters ENVIRONMENT ONEDNN_MAX_CPU_ISA=AVX2)

add_test(NAME pytorch.exported_files_run_on_pytorch
  COMMAND lockstep_on_libtorch fuzz --target pytorch:exported --seed 1 --cases 150 --jobs 1
          --out ${CMAKE_CURRENT_BINARY_DIR}/on_pytorch)
set_tests_properties(pytorch.exported_files_run_on_pytorch PROPERTIES
  LABELS targets ENVIRONMENT "ONEDNN_MAX_CPU_ISA=AVX2;PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}")

add_test(NAME pytorch.exported
  COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/exported_test.py)
set_tests_properties(pytorch.exported PROPERTIES
  LABELS converters ENVIRONMENT LOCKSTEP=$<TARGET_FILE:lockstep>)

add_client_test(pytorch_networks networks_test.py)
add_client_test(pytorch_layers layers_test.py)

add_unit_tests(without_libtorch_test
  SOURCES without_libtorch_test.cc LIBRARIES lockstep_without_libtorch lockstep_formats)

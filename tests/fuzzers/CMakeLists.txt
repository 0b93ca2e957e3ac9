# The parsers alone, so that the `libfuzzer` preset need not build the rest of the harness.
get_target_property(library_sources neuralnetworks SOURCES)
list(TRANSFORM library_sources PREPEND ${PROJECT_SOURCE_DIR}/runtime_under_test/nnapi/)
set(harness_sources formats/nnapi_test_vector.cc formats/zip_archive.cc targets/adapter_protocol.cc
  formats/without_libtorch/pickle_reader.cc formats/without_libtorch/strided.cc)
list(TRANSFORM harness_sources PREPEND ${PROJECT_SOURCE_DIR}/harness/)

set(exported ${CMAKE_CURRENT_BINARY_DIR}/include)
file(MAKE_DIRECTORY ${exported})
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/tests ${exported}/tests SYMBOLIC)

find_package(nlohmann_json REQUIRED)
find_package(ONNX REQUIRED)
find_library(ZIP_LIBRARY zip REQUIRED)
add_library(parsers STATIC nnapi_calls.cc parsers.cc)
target_include_directories(parsers PUBLIC
  ${exported} $<TARGET_PROPERTY:lockstep_harness,INTERFACE_INCLUDE_DIRECTORIES>)
target_include_directories(parsers PRIVATE ${PROJECT_SOURCE_DIR}/harness/shipped)
target_link_libraries(parsers PUBLIC
  lockstep_reference lockstep_report_model lockstep_mslite_reader lockstep_nnapi_reader
  lockstep_onnx_reader lockstep_pytorch_reader lockstep_tflite_reader ${ZIP_LIBRARY})

add_executable(fuzzer EXCLUDE_FROM_ALL fuzzer.cc mutators.cc)
target_link_libraries(fuzzer PRIVATE parsers protobuf::libprotobuf)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)

if(LOCKSTEP_LIBFUZZER)
  add_library(borrowed OBJECT ${library_sources} ${harness_sources})
  target_compile_definitions(borrowed PRIVATE LOCKSTEP_VERSION="${PROJECT_VERSION}")
  target_link_libraries(borrowed PUBLIC parsers nlohmann_json::nlohmann_json)
  target_link_libraries(fuzzer PRIVATE borrowed)
  # Only what parses guides the search.
  foreach(part IN ITEMS types ops ir io importer mslite_reader nnapi_reader onnx_reader pytorch_reader
                        tflite_reader report_model)
    target_compile_options(lockstep_${part} PRIVATE -fsanitize=fuzzer-no-link)
  endforeach()
  target_compile_options(borrowed PRIVATE -fsanitize=fuzzer-no-link)
  target_compile_options(parsers PRIVATE -fsanitize=fuzzer-no-link)
  return()
endif()

target_compile_options(parsers PRIVATE -O0)
target_link_libraries(parsers PUBLIC lockstep_without_libtorch)

add_executable(write_seeds EXCLUDE_FROM_ALL write_seeds.cc)
target_compile_options(write_seeds PRIVATE -O0)
target_link_libraries(write_seeds PRIVATE lockstep_harness nlohmann_json::nlohmann_json)

add_unit_tests(found_test SOURCES found_test.cc LIBRARIES parsers lockstep_harness neuralnetworks
  LABEL converters)
target_compile_definitions(found_test PRIVATE LOCKSTEP_FOUND="${CMAKE_CURRENT_SOURCE_DIR}/found")

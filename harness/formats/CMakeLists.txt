find_path(ZIP_INCLUDE_DIR zip.h REQUIRED)
find_library(ZIP_LIBRARY zip REQUIRED)

lockstep_add_library(formats COLD
  SOURCES
    format.cc given_inputs.cc loaded_case.cc model_file.cc mslite.cc narrowed_format.cc nnapi.cc
    nnapi_test_vector.cc onnx.cc pytorch.cc random_inputs.cc samples.cc tensor_file.cc tflite.cc
    zip_archive.cc
  USES
    native process random
    mslite_reader nnapi_reader onnx_reader pytorch_reader tflite_reader
    mslite_writer nnapi_client onnx_writer pytorch_writer tflite_writer)
lockstep_add_flatbuffer(lockstep_formats read_model)
target_include_directories(lockstep_formats SYSTEM PRIVATE ${ZIP_INCLUDE_DIR})
target_link_libraries(lockstep_formats PRIVATE nlohmann_json::nlohmann_json ${ZIP_LIBRARY})

add_subdirectory(without_libtorch)

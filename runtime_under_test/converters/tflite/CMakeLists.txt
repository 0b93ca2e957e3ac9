lockstep_add_library(tflite_reader
  SOURCES
    call.cc
    elementwise.cc
    file.cc
    indexing.cc
    movement.cc
    products.cc
    reader.cc
    recurrent.cc
    reductions.cc
    rules.cc
    selection.cc
    signatures.cc
    sparsity.cc
    spatial.cc
  USES importer)
lockstep_add_flatbuffer(lockstep_tflite_reader tflite)
set_target_properties(lockstep_tflite_reader PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
# FlexBuffers then needs FlatBuffers' headers alone, as the rest of the project does.
target_compile_definitions(lockstep_tflite_reader PRIVATE FLATBUFFERS_LOCALE_INDEPENDENT=0)

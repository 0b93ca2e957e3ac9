lockstep_add_library(tflite_writer
  SOURCES
    composites.cc
    dynamic.cc
    elementwise.cc
    emitter.cc
    indexing.cc
    kernels.cc
    movement.cc
    open_model.cc
    products.cc
    recurrent.cc
    reductions.cc
    serialize.cc
    spatial.cc
    variables.cc
    writer.cc
  USES exporter)
lockstep_add_flatbuffer(lockstep_tflite_writer tflite)
set_target_properties(lockstep_tflite_writer PROPERTIES UNITY_BUILD_BATCH_SIZE 0)

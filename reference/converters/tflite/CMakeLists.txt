lockstep_add_library(tflite_writer
  SOURCES
    composites.cc
    elementwise.cc
    emitter.cc
    indexing.cc
    kernels.cc
    movement.cc
    products.cc
    reductions.cc
    serialize.cc
    spatial.cc
    writer.cc
  USES exporter)
lockstep_add_flatbuffer(lockstep_tflite_writer tflite)
set_target_properties(lockstep_tflite_writer PROPERTIES UNITY_BUILD_BATCH_SIZE 0)

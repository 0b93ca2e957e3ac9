lockstep_add_library(mslite_writer
  SOURCES
    compression.cc
    container.cc
    elementwise.cc
    emitter.cc
    indexing.cc
    linear.cc
    normalization.cc
    recurrent.cc
    rewrites.cc
    shapes.cc
    spatial.cc
    writer.cc
  USES exporter)
lockstep_add_flatbuffer(lockstep_mslite_writer mslite)

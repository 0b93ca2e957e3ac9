lockstep_add_library(mslite_reader COLD
  SOURCES
    call.cc
    compression.cc
    container.cc
    elementwise.cc
    indexing.cc
    linear.cc
    msl1.cc
    normalization.cc
    reader.cc
    recurrent.cc
    shapes.cc
    spatial.cc
    tensors.cc
  USES importer)
lockstep_add_flatbuffer(lockstep_mslite_reader mslite)
lockstep_add_flatbuffer(lockstep_mslite_reader mslite_msl1)

lockstep_add_library(io
  SOURCES case_folder.cc files.cc lsir_reader.cc lsir_writer.cc npy.cc
  USES ir)
lockstep_add_flatbuffer(lockstep_io lsir)

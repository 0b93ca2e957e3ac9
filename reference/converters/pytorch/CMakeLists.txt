lockstep_add_library(torchscript_writer
  SOURCES
    computations.cc
    elementwise.cc
    emitter.cc
    movement.cc
    rewrites.cc
    sizes.cc
    special_cases.cc
    special_computations.cc
    special_movement.cc
    writer.cc
  USES exporter)

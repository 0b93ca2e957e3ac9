lockstep_add_library(torchscript_writer
  SOURCES
    computations.cc
    dynamic.cc
    elementwise.cc
    emitter.cc
    movement.cc
    open_sizes.cc
    recurrent.cc
    rewrites.cc
    sizes.cc
    special_cases.cc
    special_computations.cc
    special_movement.cc
    writer.cc
  USES exporter)

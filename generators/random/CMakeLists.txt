lockstep_add_library(random HOT
  SOURCES edges.cc scales.cc shapes.cc values.cc
  USES reference)

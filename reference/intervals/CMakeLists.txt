lockstep_add_library(intervals HOT
  SOURCES bounds.cc sharpness.cc
  USES specs)

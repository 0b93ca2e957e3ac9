lockstep_add_library(intervals HOT
  SOURCES bounds.cc offsets.cc sharpness.cc
  USES specs)

lockstep_add_library(importer
  SOURCES arithmetic.cc composites.cc elementary.cc importer.cc movement.cc narrowing.cc
    recurrent.cc slices.cc
  USES runtime_under_test)

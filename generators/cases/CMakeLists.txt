lockstep_add_library(cases
  SOURCES campaign_case.cc mutations.cc pieces.cc quantizer.cc
  USES blocks steps)

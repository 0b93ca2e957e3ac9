lockstep_add_library(baseline COLD
  SOURCES active_entries.cc baseline.cc causes.cc pattern.cc stored_case.cc
  USES report_model)

lockstep_add_library(baseline COLD
  SOURCES active_entries.cc baseline.cc causes.cc derived_triggers.cc error_text.cc pattern.cc stored_case.cc
  USES report_model)
